import { figure } from "../../core/numbers.ts";
import { namesToHide } from "../../registry.ts";
import type { Contestant } from "../../runner/experiment.ts";
import { byRow, contestantsOf, problemsOf, runExperiment } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import type { Assignment } from "../../runner/processes.ts";
import { type Worker, withGateway, workerDriver } from "../../runner/processes.ts";
import { problemIn, rowsOf, type Soaked } from "./rows.ts";
import type { SoakJob } from "./work.ts";

const FULL = { checkpoints: 20, count: 500 };
const QUICK = { checkpoints: 8, count: 50 };
const CONCURRENCY = 20;
const FAULT_SHARE = 0.05;
/** Longer than all of LangChain's retries of one call, which take two minutes at most. */
const TIMEOUT_MS = 180_000;

export function runSoak(options: SuiteOptions): Promise<Measured> {
  const { loops = ["handwritten"], seed, stream, source, motions, corpus } = options;
  const { checkpoints, count } = options.quick ? QUICK : FULL;
  const assign = ({ loop }: Contestant): Assignment => ({
    loop,
    work: new URL("./work.ts", import.meta.url),
    endpoint: { model: source.model },
    settings: { motions, corpus, hiddenNames: namesToHide(source.model), lanes: CONCURRENCY },
  });
  return withGateway(async (gateway) => {
    async function soak(worker: Worker, job: SoakJob): Promise<Soaked> {
      // The gateway forgets the debates before, or its ledger would hold every prompt of the soak.
      await gateway.api.begin({ kind: "faulty", seed, share: FAULT_SHARE });
      const [soaked] = await worker.play<Soaked, SoakJob>([job], { mayIdle: true });
      return { ...(soaked as Soaked), ...(await gateway.api.faultCounts()) };
    }

    const params = { profile: "instant", concurrency: CONCURRENCY, faultShare: FAULT_SHARE };
    const completed = await runExperiment<Contestant, SoakJob, Soaked>({
      contestants: contestantsOf(loops),
      driver: workerDriver(gateway, assign, soak),
      keepsProcesses: true,
      rounds: Array.from({ length: checkpoints }, (_, index) => ({
        title: `soak, from debate ${figure(index * count + 1)}`,
        index,
        guessMs: count * 20,
        // After a debate that never ended the soak has failed, and each further one costs minutes.
        steps: (_, trials) =>
          trials.some(({ result }) => result.endings.neverEnded)
            ? []
            : [
                {
                  load: {
                    id: `s${seed}`,
                    first: index * count,
                    count,
                    allStreamed: stream,
                    timeoutMs: TIMEOUT_MS,
                  },
                  params,
                },
              ],
      })),
    });
    const rows = byRow(completed.trials).flatMap((own) =>
      rowsOf(
        own[0].contestant.name,
        params,
        own.map(({ result }) => result),
      ),
    );
    return { rows, parity: [], problem: problemsOf(completed, problemIn(rows)) };
  });
}
