import { Failure } from "../../core/failure.ts";
import { measureResources } from "../../core/resources.ts";
import { ownPricesIn, readSettings } from "../../core/settings.ts";
import { percentile, ratio } from "../../core/statistics.ts";
import { Replay } from "../../gateway/backends/replay.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { Spent } from "../../gateway/backends/spending.ts";
import { bestReadTokens } from "../../gateway/cache/best.ts";
import type { Shadowed } from "../../gateway/cache/shadow.ts";
import type { Backend } from "../../gateway/call.ts";
import { Survey, type Surveyed } from "../../gateway/diagnosis/survey.ts";
import { Ledger, runOf } from "../../gateway/ledger.ts";
import { type Difference, firstPromptDifference } from "../../gateway/parity.ts";
import type { PlayedTurns, Plays, TurnAccount, TurnStart } from "../../gateway/plays.ts";
import { priceListOf } from "../../gateway/prices.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { Rehearsal } from "../../gateway/rehearsal.ts";
import { Gateway } from "../../gateway/server.ts";
import { modelList } from "../../gateway/standalone.ts";
import { addTotals, type Totals } from "../../gateway/totals.ts";
import type { TimeParts } from "../../gateway/turn-time.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import { type BackendSpec, Backends, type WorkloadFacts } from "./backends.ts";
import type { AgentSeal, Findings, SealRequest } from "./seals.ts";

/** The state of the instrument while a measurement ran. */
export interface GatewayWindow {
  readonly calls: number;
  /** How many of those were not answered from a rehearsal. */
  readonly unrehearsedCalls: number;
  /** This is the share of one core that the gateway used. */
  readonly cpuShare: number;
  readonly lateP95Ms: number | null;
}

export class GatewayHost {
  readonly gateway: Gateway;
  readonly #seals = new Map<number, AgentSeal>();
  readonly #prices = priceListOf(ownPricesIn(readSettings()));
  #kept: Ledger[] = [];
  #closeWindow: (() => GatewayWindow) | undefined;
  readonly #backends = new Backends();
  #plays: Plays | undefined;
  /** There is one for each recording and cache, since the answers depend on both. */
  readonly #rehearsals = new Map<string, Rehearsal>();
  /** The open calls of each run. A run stays here until `calling` has told of it. */
  #openCalls = new Map<string, number>();
  #survey: Survey | undefined;
  /** What the ids of the runs so far start with. The last calls of a trial may arrive in the next. */
  readonly #idPrefixes = new Set(["warm"]);

  private constructor(gateway: Gateway) {
    this.gateway = gateway;
  }

  static async start(): Promise<GatewayHost> {
    // Some agents ask for the models as they start.
    const pages = new Map([["/v1/models", () => modelList(SIMULATED_MODEL)]]);
    const model = simulator({ profile: "instant", seed: 0 });
    return new GatewayHost(await Gateway.start(model, { pages }));
  }

  async baseUrl(): Promise<string> {
    return this.gateway.baseUrl;
  }

  /** The port names the seal in the calls that follow. */
  async openSeal(request: SealRequest): ReturnType<AgentSeal["open"]> {
    const seal = new (await import("./seals.ts")).AgentSeal(this.gateway, request);
    const opened = await seal.open();
    this.#seals.set(opened.port, seal);
    return opened;
  }

  async sealBreached(port: number): Promise<void> {
    await this.#seals.get(port)?.breached;
  }

  async sealFindings(port: number): Promise<Findings> {
    return (this.#seals.get(port) as AgentSeal).findings();
  }

  async closeSeal(port: number): Promise<Findings> {
    const seal = this.#seals.get(port) as AgentSeal;
    this.#seals.delete(port);
    await seal.close();
    return seal.findings();
  }

  /** As `begin`, and also looks at each prompt, which takes the gateway's time. */
  async beginSurvey(spec: BackendSpec): Promise<void> {
    const holdsRuns =
      spec.kind === "recorded" && !(this.#backends.playable(spec.path) instanceof Replay);
    const counts = holdsRuns ? "recorded" : spec.kind === "live" ? "provider" : "simulated";
    const survey = new Survey({
      counts,
      prices: this.#prices,
      cache: "cache" in spec ? spec.cache : undefined,
    });
    await this.begin(spec, (model) => survey.around(model));
    this.#survey = survey;
  }

  async surveyed(): Promise<Surveyed | undefined> {
    return this.#survey?.surveyed;
  }

  /** What the simulated cache made of the live calls since this was last asked. */
  async shadowed(): Promise<Shadowed | undefined> {
    return this.#backends.shadow?.take();
  }

  async beginTurn(turn: TurnStart): Promise<void> {
    await this.#plays?.beginTurn(turn);
  }

  async endTurn(play: string, endMs: number): Promise<TurnAccount & { refused?: string }> {
    return { ...(this.#plays as Plays).endTurn(play, endMs), refused: this.gateway.ledger.refused };
  }

  async timeParts(played: readonly PlayedTurns[]): Promise<TimeParts | undefined> {
    return this.#plays?.timeParts(played);
  }

  /** The variables in which the agent had keys when the latest recording was made. */
  async recordedVariables(): Promise<readonly string[]> {
    return this.#backends.variables;
  }

  /** Starts a trial with an empty ledger and a cold simulated cache. `around` cannot cross between processes. */
  async begin(
    spec: BackendSpec,
    around?: (model: Backend) => Backend,
    rehearsal?: Rehearsal,
  ): Promise<void> {
    const ledger = new Ledger(this.#prices);
    const { backend: model, plays, outside } = await this.#backends.answering(spec, ledger);
    this.#plays = plays;
    const backend = around?.(model) ?? model;
    const open = new Map<string, number>();
    this.#openCalls = open;
    this.#survey = undefined;
    this.gateway.reset(
      (call, response) => {
        const run = runOf(call.conversation);
        open.set(run, (open.get(run) ?? 0) + 1);
        return backend(call, response).finally(() => open.set(run, (open.get(run) ?? 0) - 1));
      },
      { ledger, rehearsal, plays, outside },
    );
  }

  /** As `begin`, for a trial that is timed or that warms one up. A request that came before gets the reply prepared for it. */
  async beginRehearsed(spec: BackendSpec): Promise<void> {
    const isRepeatable =
      spec.kind === "recorded" || (spec.kind === "simulated" && !this.#backends.hasUsersScript);
    if (!isRepeatable) return this.begin(spec);
    const key = JSON.stringify(["path" in spec && spec.path, spec.cache]);
    const rehearsal = this.#rehearsals.get(key) ?? new Rehearsal();
    this.#rehearsals.set(key, rehearsal);
    await this.begin(spec, undefined, rehearsal);
  }

  /** Gives the runs that have had a call open since this was last asked. */
  async calling(): Promise<string[]> {
    const runs = [...this.#openCalls.keys()];
    for (const run of runs) if (this.#openCalls.get(run) === 0) this.#openCalls.delete(run);
    return runs;
  }

  useWorkload(file: string): Promise<WorkloadFacts> {
    return this.#backends.useWorkload(file);
  }

  /** Calls a method of the provider that a module made. */
  async ask(method: string, ...args: unknown[]): Promise<unknown> {
    const { fromModule } = this.#backends;
    return Reflect.get(Object(fromModule), method).apply(fromModule, args);
  }

  /** Marks runs of a live trial as finished. Gives what went wrong with the recording, if anything. */
  async recordRuns(runs: readonly RecordedRun[]): Promise<string | undefined> {
    const { recorder } = this.#backends;
    for (const run of runs) recorder?.endRun(run);
    return recorder?.problem();
  }

  /** It is undefined until a live trial has begun, and without a cap. */
  async spent(): Promise<Spent | undefined> {
    const spending = this.#backends.provider?.spending;
    return spending?.capped ? spending.spent : undefined;
  }

  async openWindow(): Promise<void> {
    const close = measureResources();
    const latenessMs: number[] = [];
    let [calls, unrehearsedCalls] = [0, 0];
    this.gateway.onServed = (served) => {
      calls++;
      if (!served.rehearsed) unrehearsedCalls++;
      if (served.latenessMs !== undefined) latenessMs.push(served.latenessMs);
    };
    this.#closeWindow = () => {
      const { cpuMs, windowMs } = close();
      const lateP95Ms = percentile(latenessMs, 95);
      return { calls, unrehearsedCalls, cpuShare: cpuMs / windowMs, lateP95Ms };
    };
  }

  async closeWindow(): Promise<GatewayWindow> {
    if (!this.#closeWindow) throw new Error("no window is open");
    this.gateway.onServed = undefined;
    return this.#closeWindow();
  }

  /** Throws if a workload file's script has failed, since the counts are then worthless. */
  async totals(runIds: readonly string[]): Promise<Totals> {
    const { scriptFault } = this.#backends;
    if (scriptFault) throw new Failure(scriptFault, { culprit: "workload" });
    await this.#plays?.lateCalls();
    return this.gateway.ledger.totals(runIds);
  }

  /**
   * A user's code may call with no run's key. Such calls are shared out among the runs, timed or not,
   * in proportion to their own calls. `started` is the number of all runs.
   */
  async totalsWithUnkeyed(runIds: readonly string[], started: number): Promise<Totals> {
    const { ledger } = this.gateway;
    const own = await this.totals(runIds);
    const prefixOf = (id: string): string => id.replace(/-(ramp)?\d+(@.*)?$/, "");
    for (const id of runIds) this.#idPrefixes.add(prefixOf(id));
    const { keyed = [], unkeyed = [] } = Object.groupBy(ledger.runIds, (id) =>
      this.#idPrefixes.has(prefixOf(id)) ? "keyed" : "unkeyed",
    );
    const share = ratio(own.calls, ledger.totals(keyed).calls) ?? runIds.length / started;
    return addTotals(own, ledger.totals(unkeyed), share);
  }

  async bestReadTokens(bursts: string[][]): Promise<number[]> {
    return bestReadTokens(this.gateway.ledger, bursts);
  }

  /** Keeps this trial's prompts, and gives the number by which `compare` knows them. */
  async keep(): Promise<number> {
    return this.#kept.push(this.gateway.ledger) - 1;
  }

  async compare(a: number, b: number, runIds: string[]): Promise<Difference | undefined> {
    return firstPromptDifference(this.#kept[a] as Ledger, this.#kept[b] as Ledger, runIds);
  }

  async forgetKept(): Promise<void> {
    this.#kept = [];
  }
}
