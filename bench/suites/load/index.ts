import { refuseFloor } from "../../registry.ts";
import { simulatedOnly } from "../simulated-only.ts";
import { bothForms, type Suite } from "../suite.ts";
import { figuresOf } from "./rows.ts";
import { runLoads } from "./run.ts";
import { loadSection } from "./section.ts";
import { capacityTable } from "./tables.ts";

export const loadSuite: Suite = {
  question: "How many debates does one process hold before they slow down?",
  params: ["profile", "stream", "load", "concurrency", "arrivalsPerSec"],
  metrics: Object.keys(figuresOf([]).metrics),
  check(options): void {
    refuseFloor(options.loops);
    simulatedOnly("load")(options);
  },
  needs: bothForms,
  run: runLoads,
  summary: ({ rows }) => [capacityTable(rows)],
  section: loadSection,
};
