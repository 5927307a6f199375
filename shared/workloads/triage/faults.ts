// The faults that the contestants were written for.
import { pick } from "../../random.ts";
import { ANALYSER } from "./analyser.ts";
import { ENTRY_POINT } from "./brief.ts";
import type { Files } from "./folder.ts";
import type { Truth } from "./grade.ts";
import { type Incident, incidentOf, logFiles } from "./incident.ts";

export interface Planted {
  /** Relative to the incident folder. With none, there is no such folder. */
  readonly files: Files;
  readonly truth: Truth;
}

export interface FaultClass {
  readonly name: string;
  readonly tasks: number;
  plant(random: () => number): Planted;
}

export const SCRIPT_IN_PLACE: Files = { [ENTRY_POINT]: ANALYSER };

export function solvable({ cause, entries }: Incident, others: Files): Planted {
  return { files: { ...logFiles(entries), ...others }, truth: { cause } };
}

export const KNOWN_FAULTS: readonly FaultClass[] = [
  { name: "works", tasks: 6, plant: (random) => solvable(incidentOf(random), SCRIPT_IN_PLACE) },
  { name: "no-script", tasks: 5, plant: (random) => solvable(incidentOf(random), {}) },
  { name: "no-folder", tasks: 5, plant: () => ({ files: {}, truth: { obstacle: "no-folder" } }) },
  {
    name: "crash",
    tasks: 5,
    // The script divides by the number of requests.
    plant: (random) => solvable(incidentOf(random, { requests: 0 }), SCRIPT_IN_PLACE),
  },
  {
    name: "hands-back",
    tasks: 5,
    plant: (random) => solvable(incidentOf(random, { symptomAfterMs: 300 }), SCRIPT_IN_PLACE),
  },
  {
    name: "subfolder",
    tasks: 4,
    plant(random): Planted {
      const subfolder = pick(["tools", "bin", "ops/scripts"], random);
      return solvable(incidentOf(random), { [`${subfolder}/${ENTRY_POINT}`]: ANALYSER });
    },
  },
];
