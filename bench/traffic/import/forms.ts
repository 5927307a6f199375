// What every reader of a file gives, and the words for the forms.

export interface FileRecord {
  readonly kind: "json" | "prompt";
  readonly value: unknown;
  /** Such as "line 7" or "item 3". */
  readonly place: string;
}

export const INPUT_FILE = "input file";
export const FORMS =
  "Give an export of LangSmith, Langfuse, LiteLLM or OpenTelemetry, chat transcripts, rows of messages, logged calls, or a text file of prompts. docs/recordings.md describes each.";
