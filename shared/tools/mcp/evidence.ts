// Puts an MCP search tool in the place of the debate's own.
import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools.ts";
import { InputError } from "../../input-error.ts";
import { isRecord } from "../../text/strings.ts";
import { SEARCH_TOOL } from "../search.ts";
import { listNames } from "./catalogue.ts";
import { formatPassages } from "./passages.ts";

interface Search {
  readonly tool: Tool;
  readonly argument: string;
  readonly minLength: number;
  readonly maxLength: number;
}

const MAX_QUERY_CHARS = 1_000;

/**
 * The one tool whose only required argument is a string, as `search_evidence`. Its results are
 * passages that `readPassages` can read, so that the referee can verify quotations from them.
 */
export function asEvidenceSearch(tools: readonly Tool[]): Tool {
  const { tool, argument, minLength, maxLength } = onlySearch(tools);
  return defineTool({
    name: SEARCH_TOOL,
    description:
      "Searches for evidence by keywords, and returns the best passages. " +
      "Each starts with its id in square brackets. Write the query in the language of the subject.",
    schema: z.object({
      query: z
        .string()
        .trim()
        .min(minLength)
        .max(maxLength)
        .describe("A few keywords on the subject"),
    }),
    async run({ query }, signal): Promise<string> {
      const checked = tool.check({ [argument]: query });
      if ("problem" in checked) throw new Error(checked.problem);
      return formatPassages(await tool.run(checked.args, signal));
    },
  });
}

function onlySearch(tools: readonly Tool[]): Search {
  const [search, ...others] = tools.flatMap(asSearch);
  if (!search) {
    throw new InputError(
      "the debate needs an MCP tool whose only required argument is a string, and none of these " +
        `is one: ${listNames(tools)}. Name one with --mcp-allow, or use another server.`,
    );
  }
  if (others.length > 0) {
    const names = listNames([search, ...others].map(({ tool }) => tool));
    throw new InputError(
      `the debate searches with one MCP tool, and several could be it: ${names}. ` +
        "Choose one with --mcp-allow.",
    );
  }
  return search;
}

function asSearch(tool: Tool): Search[] {
  const { required, properties } = tool.parameters;
  if (!Array.isArray(required) || required.length !== 1 || !isRecord(properties)) return [];
  const argument = String(required[0]);
  const schema = properties[argument];
  // A choice among fixed strings takes no query.
  if (!isRecord(schema) || schema.type !== "string" || "enum" in schema) return [];
  const minLength = Number(schema.minLength) || 1;
  const maxLength = Math.min(Number(schema.maxLength) || MAX_QUERY_CHARS, MAX_QUERY_CHARS);
  return [{ tool, argument, minLength, maxLength }];
}
