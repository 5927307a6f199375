import { InputError } from "../../../shared/input-error.ts";
import { namesOf } from "../../core/metrics.ts";
import { refuseFloor } from "../../registry.ts";
import { checkOwnWork } from "../../runner/load/own-work.ts";
import type { Suite } from "../suite.ts";
import { figuresOf } from "./figures.ts";
import { formsOf } from "./plan.ts";
import { isOwnWork, runLoads } from "./run.ts";
import { loadSection, loadSummary } from "./view.ts";

export const loadSuite: Suite = {
  name: "load",
  speaksResponses: true,
  question: "How many debates or conversations does one process hold before they slow down?",
  params: ["workload", "profile", "stream", "load", "concurrency", "arrivalsPerSec", "thinkMs"],
  metrics: namesOf(figuresOf([]).metrics),
  takesAgents: true,
  check(options): void {
    refuseFloor(options.loops);
    if (options.source.kind === "live") {
      throw new InputError(
        "the load suite runs only on the simulator or a recording. Leave out --live, --local and --base-url, or choose another --suite.",
      );
    }
    if (isOwnWork(options)) checkOwnWork(options);
  },
  needs: (options) => formsOf(options).map((stream) => (stream ? "stream" : "plain")),
  run: runLoads,
  summary: loadSummary,
  section: loadSection,
};
