import { pick, seededRandom } from "../../random.ts";
import { type FaultClass, KNOWN_FAULTS } from "./faults.ts";
import type { Files } from "./folder.ts";
import type { Truth } from "./grade.ts";
import { UNSEEN_FAULTS } from "./unseen-faults.ts";

/** All that is needed to play a task. The class and the truth are for the grader alone. */
export interface Scene {
  readonly id: string;
  /** The incident folder that the request names. */
  readonly folder: string;
  readonly files: Files;
}

export interface TriageTask extends Scene {
  readonly set: string;
  readonly class: string;
  readonly truth: Truth;
}

const SETS: Readonly<Record<string, readonly FaultClass[]>> = {
  known: KNOWN_FAULTS,
  unseen: UNSEEN_FAULTS,
};
const SERVICES = ["checkout", "billing", "search", "mailer", "uploads", "login"];

/** A quick run has the first task of each class. No id or name tells the class. */
export function triageTasks({ seed, quick }: { seed: number; quick: boolean }): TriageTask[] {
  const slots = Object.entries(SETS).flatMap(([set, faults]) =>
    faults.flatMap((fault) => Array.from({ length: fault.tasks }, (_, n) => ({ set, fault, n }))),
  );
  return slots.flatMap(({ set, fault, n }, index) => {
    if (quick && n > 0) return [];
    const id = `s${seed}-task-${index + 1}`;
    const random = seededRandom(`triage ${id}`);
    const folder = `incidents/${pick(SERVICES, random)}-${100 + Math.floor(random() * 900)}`;
    const { files, truth } = fault.plant(random);
    const placed = Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]);
    const workspace = { "incidents/": "", ...Object.fromEntries(placed) };
    return { id, folder, files: workspace, set, class: fault.name, truth };
  });
}
