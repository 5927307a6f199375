// The tools of the coding workload. None touches a file: each returns generated code.
import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools.ts";
import { TOOL_TOKENS } from "./sizes.ts";
import { CHARS_PER_TOKEN, code, prose } from "./text.ts";

export const MAX_RESULT_CHARS = 100_000;

export const READING_TOOLS = (
  "view_file search_text find_files list_folder find_symbol find_references run_tests " +
  "run_linter check_types show_diff show_history read_docs read_notebook list_tasks"
).split(" ");

export const WRITING_TOOLS =
  "create_file replace_text apply_patch run_script edit_notebook write_plan".split(" ");

/** What a tool's name and schema take of its share of the tokens. */
const SCHEMA_TOKENS = 180;

const READING = z.object({
  path: z.string().describe("The file or folder, relative to the root of the repository"),
  pattern: z.string().optional().describe("A regular expression that narrows the output"),
  first_line: z.int().min(1).max(1e6).optional().describe("The line at which to start"),
  format: z.enum(["text", "numbered", "json"]).optional().describe("The form of the output"),
  max_output_chars: z.int().min(0).max(MAX_RESULT_CHARS).describe("How much output to return"),
});
const WRITING = READING.extend({ content: z.string().describe("The whole new text") });

export function codingTools(): Tool[] {
  const names = [...READING_TOOLS, ...WRITING_TOOLS];
  const chars = (TOOL_TOKENS / names.length - SCHEMA_TOKENS) * CHARS_PER_TOKEN.prose;
  return names.map((name) =>
    defineTool({
      name,
      description: prose.take(chars, name),
      schema: WRITING_TOOLS.includes(name) ? WRITING : READING,
      run: ({ path, max_output_chars: length }) => `${path}\n${code.take(length, path)}`,
    }),
  );
}
