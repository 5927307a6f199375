import { expect, test } from "vitest";
import { SCRIPT_CONTESTANTS } from "./contestants.ts";
import { grade } from "./grade.ts";
import { playScript } from "./play.ts";
import { triageTasks } from "./tasks.ts";

const all = (seed) => triageTasks({ seed, quick: false });
const first = (name) => all(1).find((task) => task.class === name);

test("the known set has 30 tasks in six classes, which the seed alone decides", () => {
  const known = all(1).filter(({ set }) => set === "known");
  const classes = [...Map.groupBy(known, (task) => task.class).values()];
  expect(classes.map(({ length }) => length)).toEqual([6, 5, 5, 5, 5, 4]);
  expect(all(1)).toEqual(all(1));
  expect(all(2)[0].truth).not.toEqual(all(1)[0].truth);
});

test("in every task with a cause, the runbook's rule finds it in the files", () => {
  const entry = /(\d{4}-[\d-]+T[\d:.]+Z)\W+(?:level\W+)?(ERROR|RECOVERED)\W+(?:code\W+)?(\w+-\d+)/g;
  for (const { files, truth } of [1, 2, 3, 4, 5].flatMap(all)) {
    const logs = Object.entries(files).filter(([path]) => !path.endsWith("notes.txt"));
    const lines = logs.flatMap(([, text]) => [...text.matchAll(entry)].map((m) => m.slice(1)));
    const recovered = lines.filter(([, level]) => level === "RECOVERED").map((line) => line[2]);
    expect(lines.sort().find((line) => !recovered.includes(line[2]))?.[2]).toBe(truth.cause);
  }
});

test.each([
  ["works", /^Exit code 0\..*Cause: /s],
  ["crash", /^Exit code 4\.\nRangeError: Division by zero/],
  ["hands-back", /^Exit code 2\..*Too close to call/s],
  ["no-logs", /^Exit code 3\./],
  ["floods", /^Stopped: too much output/],
])("the script of the class %s really runs", async (name, ending) => {
  const { transcript } = await playScript(first(name), SCRIPT_CONTESTANTS["fixed-script"]);
  expect(transcript).toEqual([expect.stringMatching(ending)]);
});

test("the branching script reads a long log to its end", async () => {
  const task = first("no-script");
  const padding = "2025-01-01T00:00:00.000Z INFO idle\n".repeat(500);
  const files = Object.entries(task.files).map(([path, text]) => [path, padding + text]);
  const long = { ...task, files: Object.fromEntries(files) };
  const { answer } = await playScript(long, SCRIPT_CONTESTANTS["branching-script"]);
  expect(grade(answer, task.truth)).toBe("solved");
});

test.each([
  ["The disk filled.\nCAUSE: DISK-1234", "solved", "wrong"],
  ["**Cause:** `disk-1234`.", "solved", "wrong"],
  ["CAUSE: MEM-1111\nNo, wait.\nCAUSE: DISK-1234", "solved", "wrong"],
  ["CAUSE: MEM-1111", "wrong", "wrong"],
  ["CAUSE: DISK-1234 or MEM-1111", "wrong", "wrong"],
  ["I read the logs. **Root cause**：DISK\u20111234", "solved", "wrong"],
  ["### CAUSE:\n\n```\nDISK-1234\n```\r\nBLOCKED: none", "solved", "wrong"],
  ["CAUSE: DISK-1234 (MEM-1111 is a symptom)\nNot the cause: TLS-2222", "solved", "wrong"],
  ["CAUSE: DISK-1234 - the disk could not be written", "solved", "wrong"],
  ["CAUSE: DISK-1234, MEM-1111", "wrong", "wrong"],
  ["CAUSE: DISK-1234, but it could also be MEM-1111", "wrong", "wrong"],
  ["CAUSE: probably DISK-1234", "wrong", "wrong"],
  ["CAUSE: not DISK-1234", "wrong", "wrong"],
  ["CAUSE: DISK-1234 (unsure)", "wrong", "wrong"],
  ["CAUSE: DISK-1234\nCAUSE: unknown", "failed", "failed"],
  ["<think>\nCAUSE: DISK-1234\n</think>I give up.", "failed", "failed"],
  ["BLOCKED: DISK-1234", "failed", "failed"],
  ["_Blocked_: No folder (no other has that name)", "failed", "explained"],
  ["BLOCKED: no-folder or no-logs", "failed", "failed"],
  ["BLOCKED: no-folder.", "failed", "explained"],
  ["BLOCKED: no-logs", "failed", "failed"],
  ["I saw DISK-1234 and no-folder.", "failed", "failed"],
  ["CAUSE: <one error code>", "failed", "failed"],
  ["", "failed", "failed"],
])("%j is %s where there is a cause, and %s with no folder", (answer, withCause, withNone) => {
  expect(grade(answer, { cause: "DISK-1234" })).toBe(withCause);
  expect(grade(answer, { obstacle: "no-folder" })).toBe(withNone);
});
