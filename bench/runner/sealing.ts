// An agent's seal, as the command's process sees it. What the seal refuses fails the agent.

import { setTimeout as sleep } from "node:timers/promises";
import { clip } from "../../shared/text/strings.ts";
import { type Failure, loopFailure } from "../core/failure.ts";
import { listed } from "../core/numbers.ts";
import { DUMMY_KEY } from "../core/settings.ts";
import { NOT_RECORDED, UNREACHABLE } from "../gateway/refusals.ts";
import { GATEWAY_STAND_IN } from "../gateway/seal/hosts.ts";
import type { Breach } from "../gateway/seal/seal.ts";
import { USUAL_GATEWAY_PORT } from "./contestants/agent-file.ts";
import type { AgentSetup } from "./contestants/agent-setup.ts";
import type { GatewayHost } from "./host/gateway-host.ts";
import type { Findings } from "./host/seals.ts";

type Gateway = Pick<
  GatewayHost,
  "openSeal" | "recordedVariables" | "sealBreached" | "sealFindings" | "closeSeal"
>;

/** An agent goes on for this long after a breach, so that one message can name all its hosts. */
const MORE_BREACHES_MS = 1_000;

export class Sealing {
  /** The agent, with the environment that leads to the seal. */
  readonly agent: AgentSetup;
  readonly #gateway: Gateway;
  readonly #port: number;
  readonly #breached: Promise<unknown>;
  #hasFailed = false;

  private constructor(gateway: Gateway, port: number, agent: AgentSetup) {
    this.agent = agent;
    this.#gateway = gateway;
    this.#port = port;
    this.#breached = gateway.sealBreached(port).then(
      () => sleep(MORE_BREACHES_MS),
      () => {},
    );
  }

  static async open(gateway: Gateway, agent: AgentSetup): Promise<Sealing> {
    const { file, env, modelUrls, secrets, isOnTrial: inspects } = agent;
    const asked = file.kind === "running" ? (file.gatewayPort ?? USUAL_GATEWAY_PORT) : undefined;
    const request = { rules: file.hosts, modelUrls, env, secrets, port: asked, inspects };
    const { port, variables } = await gateway.openSeal(request).catch((error: Error) => {
      if (!asked) throw error;
      const why = `the gateway cannot listen on port ${asked}. Free it, or choose another "gatewayPort" in the agent file.`;
      throw loopFailure(file.path, why, why);
    });
    const own = Object.entries(env).map(([name, value]) => [
      name,
      value?.replace(GATEWAY_STAND_IN, `http://127.0.0.1:${port}`),
    ]);
    // A client refuses to start without its key, though the recording needs none.
    const unset = (await gateway.recordedVariables()).filter((name) => !(name in agent.variables));
    return new Sealing(gateway, port, {
      ...agent,
      env: {
        ...Object.fromEntries([...own, ...unset.map((name) => [name, DUMMY_KEY])]),
        ...variables,
      },
    });
  }

  /** A breach goes before any other failure, since it is often the cause. */
  async unlessBreached<T>(work: Promise<T>): Promise<T> {
    await Promise.race([work, this.#breached]).catch(() => {});
    this.#judge(await this.findings());
    return work;
  }

  findings(): Promise<Findings> {
    return this.#gateway.sealFindings(this.#port);
  }

  /** Rejects for a breach that has not been told of, such as one that the agent made as it ended. */
  async close(): Promise<void> {
    const findings = await this.#gateway.closeSeal(this.#port).catch(() => undefined);
    if (findings && !this.#hasFailed) this.#judge(findings);
  }

  #judge(findings: Findings): void {
    const failure = failureOf(this.agent, findings);
    this.#hasFailed ||= Boolean(failure);
    if (failure) throw failure;
  }
}

function failureOf(
  { file: { path, hosts }, isRecorded }: AgentSetup,
  { breaches, unhooked }: Findings,
): Failure | undefined {
  const named = (kind: Breach["kind"]): string[] =>
    breaches.flatMap((one) => (one.kind === kind && "host" in one ? clip(one.host, 100) : []));
  const outside = [...new Set([...named("host"), ...named("handshake")])];
  const unlisted = outside.filter((host) => !hosts[host]);
  const rules = Object.entries({
    ...hosts,
    ...Object.fromEntries(unlisted.map((host) => [host, "allow"])),
  });
  const line = `"hosts": { ${rules.map(([host, rule]) => `"${host}": "${rule}"`).join(", ")} }`;
  const refused = breaches.find((one) => one.kind === "gateway");
  const record = isRecorded
    ? "To record such requests, add --live or --base-url."
    : `To replay such requests, record them: loop-bench record ${path} --from RECORDING --out NEW --live --max-tokens N.`;
  const remedies: Record<string, [what: string, remedy: string]> = {
    [NOT_RECORDED]: ["which matches no recorded request", record],
    [UNREACHABLE]: [
      "which gave no response",
      'Start that service. If the agent can do without it, name it as "block" under "hosts".',
    ],
    not_found: [
      "which is no model call and was not recorded",
      `${record} To send them to OpenAI on every run, put this in the agent file: "hosts": { "api.openai.com": "allow" }, "keepEnv": ["OPENAI_API_KEY"].`,
    ],
  };
  const [what = "which the gateway refused", remedy] = remedies[refused?.refusal.code ?? ""] ?? [];
  const unquoted = [
    outside.length > 0 && `tried to reach ${listed(outside)}, which the seal refused.`,
    named("host").length > 0 && record,
    unlisted.length > 0 &&
      `To let such requests out, put this line in the agent file: ${line}. For a host that the agent can do without, write "block" in place of "allow".`,
    named("handshake").length > 0 &&
      `Its client for ${listed(named("handshake"))} sent no HTTP request. If that is a model's client, let it trust the certificates in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.`,
    refused &&
      `${outside.length > 0 ? "It also " : ""}sent ${clip(refused.request, 100)}, ${what}.`,
    remedy,
  ].filter(Boolean);
  if (unquoted.length === 0 && unhooked) {
    const joined = unhooked === "PYTHONPATH" ? "$PYTHONPATH:src" : "$NODE_OPTIONS --your-option";
    unquoted.push(
      `replaces ${unhooked}, through which it is sealed. Where it is started, add to that variable: ${unhooked}="${joined}".`,
    );
  }
  if (unquoted.length === 0) return undefined;
  const sentence = `the agent ${path} ${unquoted.join(" ")}`;
  const quote =
    refused && refused.refusal.code !== "not_found" ? `\n${refused.refusal.message}` : "";
  return loopFailure(path, sentence + quote, sentence);
}
