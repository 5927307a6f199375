// The process in which one loop meets the faults.
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { serveParent } from "../../core/child.ts";
import { type LoopName, loadLoop } from "../../registry.ts";
import { type Assignment, type Observed, Subject } from "./subject.ts";

let loop: Loop;
const subjects = new Map<string, Subject>();

const api = {
  async setUp(name: LoopName, endpoint: Endpoint): Promise<void> {
    loop = (await loadLoop(name))(endpoint);
  },

  start(assignment: Assignment): void {
    subjects.set(assignment.key, new Subject(loop, assignment));
  },

  observe: (key: string): Observed => (subjects.get(key) as Subject).observe(),

  abandon: (key: string): void => subjects.get(key)?.abandon(),
};

export type FaultWorkerApi = typeof api;
serveParent(api);
