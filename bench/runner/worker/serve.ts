// The worker's side: the debate service, on one loop.

import { prepareDebates } from "../../../shared/debate/debate.ts";
import { cycle } from "../../../shared/random.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { loadCorpus } from "../../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../../shared/tools/search.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import type { ServiceSettings } from "../../demo/service/service.ts";
import { DebateService } from "../../demo/service/service.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import type { WorkContext } from "./work.ts";

export interface Playing extends Pick<Job, "thinkMs"> {
  /** Requests play these runs of a recording in turn. */
  readonly runs?: readonly RecordedRun[];
}

export interface Served extends Pick<DebateService, "url" | "drained"> {
  /** It holds for the requests from now on. */
  playAs(playing: Playing): void;
}

/** The service's own work, which is a debate on the motion that the request names. */
export function prepare({
  newLoop,
  settings: { corpus, hiddenNames },
}: WorkContext): ServiceSettings["debate"] {
  return prepareDebates(newLoop(), { tools: [evidenceSearch(loadCorpus(corpus))], hiddenNames });
}

/** Other work answers on the debate's route, and a request's casting is then the job's number. */
export async function serve(
  run: <Result>(job: { id: string }) => Promise<Result>,
  isDebate: boolean,
): Promise<Served> {
  let playing: Playing = {};
  const otherWork: ServiceSettings["debate"] = async ({
    id,
    casting: number,
    stream,
    signal,
    onEvent,
  }) => {
    const { runs, thinkMs } = playing;
    const recorded = runs && cycle(runs, number);
    // The ledger knows a run by what precedes the slash, and the recording by what follows the @.
    const ids = recorded
      ? { id: `${id}/@${recorded.id}`, number: recorded.number }
      : { id, number };
    const job: Job = { ...ids, stream, signal, onEvent, ...(thinkMs && { thinkMs }) };
    try {
      const { stop, error, transcript, pausedMs } = await run<Outcome>(job);
      return { stop, error, turns: transcript, pausedMs };
    } catch (error) {
      return { stop: "error", error: errorText(error), turns: null };
    }
  };
  const service = await DebateService.start({
    port: 0,
    maxLoad: Infinity,
    debate: isDebate ? run : otherWork,
  });
  return {
    url: service.url,
    drained: () => service.drained(),
    playAs(given): void {
      playing = given;
    },
  };
}
