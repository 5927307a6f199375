// The process that is measured: the debate service on one loop, and nothing else.
import { flushCompileCache } from "node:module";
import type { Agent, Loop, RunResult } from "../../../shared/agent/loop.ts";
import { prepareDebates } from "../../../shared/debate/debate.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { loadCorpus } from "../../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../../shared/tools/search.ts";
import { type LoopName, loadLoop, namesToHide } from "../../registry.ts";
import { serveParent } from "../../runner/child.ts";
import { DebateService } from "../../service/service.ts";

export interface ServiceWindow {
  readonly cpuMs: number;
  readonly peakRssMb: number;
  /** The share of the time in which the event loop was not waiting. */
  readonly busyShare: number;
}

const RSS_SAMPLE_MS = 100;

let service: DebateService;
let readWindow: () => ServiceWindow;
let callsByConversation = new Map<string, number>();

/** The simulator's delays follow from a conversation's name and the number of its calls. */
function noteCalls(loop: Loop): Loop {
  return {
    close: () => loop.close(),
    agent(spec): Agent {
      const agent = loop.agent(spec);
      return {
        async run(request): Promise<RunResult> {
          const result = await agent.run(request);
          callsByConversation.set(request.key, result.modelCalls);
          return result;
        },
      };
    },
  };
}

const api = {
  /** Gives the service's URL. */
  async start(loop: LoopName, endpoint: Endpoint, corpus: string | undefined): Promise<string> {
    const debate = prepareDebates(noteCalls((await loadLoop(loop))(endpoint)), {
      tools: [evidenceSearch(loadCorpus(corpus))],
      hiddenNames: namesToHide(endpoint.model),
    });
    service = await DebateService.start({ port: 0, maxLoad: Number.POSITIVE_INFINITY, debate });
    flushCompileCache();
    return service.url;
  },

  openWindow(): void {
    const cpuBefore = process.cpuUsage();
    const busyBefore = performance.eventLoopUtilization();
    let peakRss = 0;
    const sample = (): void => {
      peakRss = Math.max(peakRss, process.memoryUsage.rss());
    };
    const sampler = setInterval(sample, RSS_SAMPLE_MS);
    readWindow = () => {
      clearInterval(sampler);
      sample();
      const { user, system } = process.cpuUsage(cpuBefore);
      const busyShare = performance.eventLoopUtilization(busyBefore).utilization;
      return { cpuMs: (user + system) / 1000, peakRssMb: peakRss / 1e6, busyShare };
    };
  },

  closeWindow: (): ServiceWindow => readWindow(),

  /** Waits until the fillers have been aborted, and gives the calls of each conversation since last time. */
  async endTrial(): Promise<Map<string, number>> {
    await service.drained();
    const calls = callsByConversation;
    callsByConversation = new Map();
    return calls;
  },
};

export type ServiceApi = typeof api;
serveParent(api);
