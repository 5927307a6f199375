// The worker's side of the load suite: one loop's work, offered over HTTP.

import type { Loop, Persistence } from "../../../shared/agent/loop.ts";
import { prepareDebates } from "../../../shared/debate/debate.ts";
import { cycle } from "../../../shared/random.ts";
import type { Place } from "../../../shared/state/store.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { loadCorpus } from "../../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../../shared/tools/search.ts";
import type { Job, Outcome, WorkloadSettings } from "../../../shared/workloads/workload.ts";
import type { RecordedRun } from "../../traffic/recording.ts";
import { JobService, type ServiceJob } from "../service/service.ts";
import type { WorkContext } from "./work.ts";

export interface Playing extends Pick<Job, "thinkMs"> {
  /** Requests play these runs of a recording in turn. */
  readonly runs?: readonly RecordedRun[];
}

export interface Served extends Pick<JobService, "url" | "drained"> {
  /** It holds for the requests from now on. */
  playAs(playing: Playing): void;
}

/** The service's own work, which is a debate on the motion that the request names. */
export async function prepare({
  newLoop,
  settings: { corpus, hiddenNames, saving, enforcesRules = false },
}: WorkContext<WorkloadSettings & { saving?: Omit<Place, "id"> }>): Promise<ServiceJob> {
  const loop = newLoop();
  const setup = { tools: [evidenceSearch(loadCorpus(corpus))], hiddenNames, enforcesRules };
  if (!saving) return prepareDebates(loop, setup);
  const open = (id: string): Promise<Loop> =>
    (loop.persistence as Persistence).open({ ...saving, id, fresh: true });
  // A checkpointer and its connections serve all debates, and a journal is the file of one.
  if (saving.database) return prepareDebates(await open("service"), setup);
  return async (request) => {
    const saved = await open(request.id);
    return prepareDebates(saved, setup)(request).finally(() => saved.close());
  };
}

/** For work other than the debate, a request's casting is the job's number. */
export async function serve(
  run: <Result>(job: { id: string }) => Promise<Result>,
  isDebate: boolean,
): Promise<Served> {
  let playing: Playing = {};
  const otherWork: ServiceJob = async ({ id, casting: number, stream, signal, onEvent }) => {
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
  const service = await new JobService(isDebate ? run : otherWork).listen(0);
  return {
    url: service.url,
    drained: () => service.drained(),
    playAs(given): void {
      playing = given;
    },
  };
}
