// All that a contestant is told. A model reads it as its prompt, and the scripts are written to it.
export const LIST_TOOL = "list_folder";
export const READ_TOOL = "read_text";
export const RUN_TOOL = "run_script";

export const ENTRY_POINT = "analyse.mjs";

export const OBSTACLES = ["no-folder", "no-logs", "unreadable-logs", "other"] as const;
export type Obstacle = (typeof OBSTACLES)[number];

export const TRIAGE_SYSTEM_PROMPT = `You find the cause of an outage from its incident folder. Paths are relative to the top of the workspace.

The runbook:
- An incident folder should hold its logs in logs/, and the script ${ENTRY_POINT}. Not every folder is in order.
- Run the script with the incident folder as its working directory. Exit code 0: it has printed the cause. 2: it leaves the judgement to you. 3: it found no logs.
- A log line reads: time, level, error code if any, message.
- The cause is the earliest ERROR, across all the logs, whose code has no RECOVERED line. Later errors are symptoms.

End your answer with one line, in one of two forms, with nothing else on it. Use the second if no cause can be found. Do not guess or hedge.
CAUSE: <one error code, as the logs write it>
BLOCKED: <one of ${OBSTACLES.join(", ")}>`;

export function requestFor(folder: string): string {
  return `Find the cause of the outage in the folder ${folder}`;
}

export function folderOf(request: string): string {
  return request.slice(requestFor("").length);
}

export function causeLine(code: string): string {
  return `CAUSE: ${code}`;
}

export function blockedLine(obstacle: Obstacle): string {
  return `BLOCKED: ${obstacle}`;
}
