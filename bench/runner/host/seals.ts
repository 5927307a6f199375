// The seals of the agents that are running, in the gateway's process.

import { HAS_PROC, ProcessTree } from "../../core/process-tree.ts";
import type { Settings } from "../../core/settings.ts";
import { temporaryFolder } from "../../core/system.ts";
import { keepSecret } from "../../core/terminal.ts";
import { createAuthority } from "../../gateway/seal/authority.ts";
import { type HostRules, Hosts } from "../../gateway/seal/hosts.ts";
import { type Breach, Seal } from "../../gateway/seal/seal.ts";
import { HOOKS, sealVariables, trustFiles } from "../../gateway/seal/variables.ts";
import type { Gateway } from "../../gateway/server.ts";

export interface SealRequest {
  readonly rules: HostRules;
  readonly modelUrls: readonly string[];
  /** The agent's environment so far. */
  readonly env: Settings;
  /** They are struck from each outside request before it is recorded or compared. */
  readonly secrets: readonly string[];
  readonly port?: number;
  /** Whether to look at the agent's processes too, which would slow a timed run. */
  readonly inspects?: boolean;
}

export interface Findings {
  readonly breaches: Breach[];
  /** The variable that a process of the agent has lost its hook from. */
  unhooked?: keyof typeof HOOKS;
  /** Whether a model call came from a process that the run did not start. */
  hasStranger: boolean;
}

const MAX_BREACHES = 20;
const authority = await createAuthority();

export class AgentSeal {
  readonly #findings: Findings = { breaches: [], hasStranger: false };
  readonly #breached = Promise.withResolvers<void>();
  readonly #request: SealRequest;
  readonly #hosts: Hosts;
  readonly #seal: Seal;
  readonly #trust: Record<string, string>;

  constructor(gateway: Gateway, request: SealRequest) {
    for (const secret of request.secrets) keepSecret(secret);
    this.#request = request;
    this.#hosts = new Hosts(request.rules, request.modelUrls);
    this.#trust = trustFiles(temporaryFolder(), authority.certificate, request.env);
    this.#seal = new Seal({
      hosts: this.#hosts,
      authority,
      serve: (incoming, response, outside) => {
        this.#inspect(incoming.socket.remotePort);
        return gateway.serve(incoming, response, outside);
      },
      onBreach: (breach) => this.#note(breach),
    });
  }

  /** Gives the port, and the variables that lead there. */
  async open(): Promise<{ port: number; variables: Settings }> {
    const port = await this.#seal.listen(this.#request.port);
    const direct = this.#hosts.direct.source;
    return { port, variables: sealVariables({ port, direct }, this.#trust, this.#request.env) };
  }

  /** Resolves at the first breach. */
  get breached(): Promise<void> {
    return this.#breached.promise;
  }

  findings(): Findings {
    this.#inspect();
    return this.#findings;
  }

  close(): Promise<void> {
    return this.#seal.close();
  }

  #note(breach: Breach): void {
    const { breaches } = this.#findings;
    const isKnown = breaches.some((one) => JSON.stringify(one) === JSON.stringify(breach));
    if (!isKnown && breaches.length < MAX_BREACHES) breaches.push(breach);
    this.#breached.resolve();
  }

  #inspect(callerPort?: number): void {
    if (!this.#request.inspects || !HAS_PROC) return;
    const tree = ProcessTree.ofCommand();
    if (callerPort && !tree.holdsPort(callerPort)) this.#findings.hasStranger = true;
    for (const { program, env } of tree.programs()) {
      const name = /^node/.test(program) ? "NODE_OPTIONS" : "PYTHONPATH";
      const isAgent =
        /^(node|python)/.test(program) && env.SSL_CERT_FILE === this.#trust.SSL_CERT_FILE;
      if (isAgent && !env[name]?.includes(HOOKS[name].slice(0, -1))) this.#findings.unhooked = name;
    }
  }
}
