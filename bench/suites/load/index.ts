// Each loop as an HTTP service: how many debates does one process hold before they slow down?
import { InputError } from "../../../shared/input-error.ts";
import { refuseFloor } from "../../registry.ts";
import { terminalTable } from "../../report/table.ts";
import type { Suite } from "../suite.ts";
import { figuresOf } from "./rows.ts";
import { runLoads } from "./run.ts";
import { loadSection } from "./section.ts";
import { capacityTable } from "./tables.ts";

export const loadSuite: Suite = {
  params: ["profile", "stream", "load", "concurrency", "arrivalsPerSec"],
  metrics: Object.keys(figuresOf([]).metrics),
  check({ source, loops }): void {
    refuseFloor(loops);
    if (source.kind === "simulated") return;
    throw new InputError(
      "the load suite needs the simulator's known delays. Leave out --live, --base-url and --recording, or choose another --suite.",
    );
  },
  run: runLoads,
  summary: ({ rows }) => [terminalTable(capacityTable(rows))],
  section: loadSection,
};
