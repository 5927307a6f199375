// Slowdown compares each debate's time with the model's delays in that same debate, because two sets of debates
// would differ in p95 by luck alone. A long debate's load builds up over a tenth of its time, and the last quarter
// of the debates to start are timed. autocannon drives a closed load, request by request, and a stream that ends
// without a result fails. An open load is timed from when each request was due, which autocannon cannot do. Parity
// is checked in trials of up to 2,000 at once.
import { InputError } from "../../../shared/input-error.ts";
import { namesOf } from "../../core/metrics.ts";
import { refuseFloor } from "../../registry.ts";
import { checkOwnWork } from "../../runner/load/own-work.ts";
import type { Suite } from "../suite.ts";
import { CAPACITY_METRICS } from "./capacity.ts";
import { figuresOf } from "./figures.ts";
import { isHeadline } from "./plan.ts";
import { isOwnWork, runLoads } from "./run.ts";
import { loadSection, loadSummary } from "./view.ts";

export const loadSuite: Suite = {
  name: "load",
  speaksResponses: true,
  question: "How many debates or conversations does one process hold before they slow down?",
  params: [
    "workload",
    "profile",
    "stream",
    "load",
    "concurrency",
    "arrivalsPerSec",
    "thinkMs",
    "speed",
    "store",
  ],
  metrics: namesOf(figuresOf([]).metrics, CAPACITY_METRICS),
  takesAgents: true,
  check(options): void {
    refuseFloor(options.loops);
    if (options.source.kind === "live") {
      throw new InputError(
        "the load suite runs only on the simulator or a recording. Leave out --live, --local and --base-url, or choose another --suite.",
      );
    }
    if (options.plain && options.stream && !isHeadline(options))
      throw new InputError("these flags measure one form of reply. Leave out --plain or --stream.");
    if (isOwnWork(options)) checkOwnWork(options);
  },
  run: runLoads,
  summary: loadSummary,
  section: loadSection,
};
