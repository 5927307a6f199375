import { z } from "zod";

export type ToolArguments = Record<string, unknown>;

export type CheckedArguments = { args: ToolArguments } | { problem: string };

export interface Tool {
  readonly name: string;
  readonly description: string;
  /** The JSON Schema that the model is shown. */
  readonly parameters: Readonly<Record<string, unknown>>;
  /** A reply that calls it pauses a saved run until a person decides. Any other run refuses the call. */
  readonly needsApproval?: boolean;
  /** Gives the arguments to run with, or says what is wrong with them. */
  check(input: ToolArguments): CheckedArguments;
  /** May throw or hang: either becomes an observation. Should stop work when `signal` aborts. */
  run(args: ToolArguments, signal: AbortSignal): string | Promise<string>;
}

/** Makes a tool from a zod schema, which both describes the arguments and validates them. */
export function defineTool<Schema extends z.ZodObject>(definition: {
  name: string;
  description: string;
  schema: Schema;
  needsApproval?: boolean;
  run(args: z.output<Schema>, signal: AbortSignal): string | Promise<string>;
}): Tool {
  const { name, description, schema, needsApproval } = definition;
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input" });
  return {
    name,
    description,
    parameters,
    ...(needsApproval && { needsApproval }),
    check(input): CheckedArguments {
      const parsed = schema.safeParse(input);
      return parsed.success ? { args: parsed.data } : { problem: describeIssues(parsed.error) };
    },
    run: (args, signal) => definition.run(args as z.output<Schema>, signal),
  };
}

/** The first few problems that zod found, on one line. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}
