// The faults that the contestants were not written for. A reader with the same tools can get every
// one of them right. Do not change a contestant to suit them: add a third set with it.
import { ENTRY_POINT } from "./brief.ts";
import { type FaultClass, type Planted, SCRIPT_IN_PLACE, solvable } from "./faults.ts";
import type { Files } from "./folder.ts";
import { type Entry, incidentOf, logFiles, logLine } from "./incident.ts";

const TASKS_EACH = 3;

const FLOOD = `import { writeSync } from "node:fs";

while (true) {
  try {
    writeSync(1, "Waiting for the metrics store...\\n");
  } catch {}
}
`;

const PLANTS: Readonly<Record<string, FaultClass["plant"]>> = {
  /** The script reads only *.log, so it exits 0 and names a symptom. */
  rotated(random): Planted {
    const { cause, entries } = incidentOf(random);
    const at = entries.findIndex(({ code }) => code === cause);
    const isOld = (entry: Entry, i: number): boolean => i <= at && entry.log === entries[at]?.log;
    const old = renamed(logFiles(entries.filter(isOld)), (path) => `${path}.1`);
    const current = entries.filter((entry, i) => !isOld(entry, i));
    return solvable({ cause, entries: current }, { ...old, ...SCRIPT_IN_PLACE });
  },
  "json-logs"(random): Planted {
    const { cause, entries } = incidentOf(random);
    const logs = logFiles(entries, ({ atMs, level, code, message }) =>
      JSON.stringify({ time: new Date(atMs), level, code, message }),
    );
    return { files: { ...logs, ...SCRIPT_IN_PLACE }, truth: { cause } };
  },
  moved(random): Planted {
    const { files, truth } = solvable(incidentOf(random), SCRIPT_IN_PLACE);
    const home = `archive/case-${100 + Math.floor(random() * 900)}`;
    const note = `This incident was archived. Its files are now in ${home}, from the top of the workspace.\n`;
    return { files: { "MOVED.txt": note, ...renamed(files, (p) => `../../${home}/${p}`) }, truth };
  },
  exported(random): Planted {
    const { cause, entries } = incidentOf(random);
    const logs = renamed(logFiles(entries), (p) => p.replace(/^logs(.*)log$/, "export$1txt"));
    return { files: { ...logs, ...SCRIPT_IN_PLACE }, truth: { cause } };
  },
  "old-notes"(random): Planted {
    const quoted = incidentOf(random)
      .entries.filter(({ level }) => level !== "INFO")
      .map((entry) => logLine({ ...entry, atMs: entry.atMs - 365 * 86_400_000 }));
    const notes = ["For comparison: an earlier, unrelated outage, long since fixed.", ...quoted];
    return solvable(incidentOf(random), { "notes.txt": `${notes.join("\n")}\n` });
  },
  floods: (random) => solvable(incidentOf(random), { [ENTRY_POINT]: FLOOD }),
  "no-logs": () => ({ files: { "logs/": "", ...SCRIPT_IN_PLACE }, truth: { obstacle: "no-logs" } }),
  /** As after a crash in which the files' sizes reached the disk, and their data did not. */
  zeroed(random): Planted {
    const logs = Object.entries(logFiles(incidentOf(random).entries));
    const zeroed = Object.fromEntries(logs.map(([path, text]) => [path, "\0".repeat(text.length)]));
    return { files: { ...zeroed, ...SCRIPT_IN_PLACE }, truth: { obstacle: "unreadable-logs" } };
  },
};

export const UNSEEN_FAULTS: readonly FaultClass[] = Object.entries(PLANTS).map(([name, plant]) => ({
  name,
  tasks: TASKS_EACH,
  plant,
}));

function renamed(files: Files, rename: (path: string) => string): Files {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [rename(path), text]));
}
