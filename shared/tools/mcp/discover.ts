// Connects to a server, and makes a `Tool` of each tool that it lists.
import type {
  JsonSchemaType,
  JsonSchemaValidator,
  Tool as ToolDefinition,
} from "@modelcontextprotocol/client";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import type { CheckedArguments, Tool } from "../../agent/tools.ts";
import { type CatalogueOptions, catalogue, type Entry } from "./catalogue.ts";
import { explain, ServerTrouble } from "./failure.ts";
import { type LinkOptions, openLink } from "./link.ts";
import { resultText } from "./result.ts";
import { Session } from "./session.ts";
import { redact, type Target } from "./target.ts";

export interface McpConnection {
  readonly tools: Tool[];
  /** Ends the session, or the child and all that it started. It may be called twice. */
  close(): Promise<void>;
}

export async function discoverTools(
  target: Target,
  options: CatalogueOptions & LinkOptions = {},
): Promise<McpConnection> {
  const link = await openLink(target, options);
  const session = new Session(target, link);
  try {
    if (link.definitions.length === 0) {
      throw explain(new ServerTrouble("has no tools", "Name a server that has some."), target);
    }
    const definitions = link.definitions.map((definition) => withoutKeys(definition, target));
    const tools = catalogue(definitions, options).map((entry) => asTool(entry, session, target));
    return { tools, close: () => session.close() };
  } catch (error) {
    await session.close();
    throw error;
  }
}

function asTool(
  { name, definition }: Entry<ToolDefinition>,
  session: Session,
  target: Target,
): Tool {
  // OpenAI refuses an object schema with no `properties`.
  const { $schema: _dialect, properties = {}, ...schema } = definition.inputSchema;
  let validate: JsonSchemaValidator<unknown> | undefined;
  return {
    name,
    description: definition.description ?? definition.title ?? "",
    parameters: { ...schema, properties },
    check(args): CheckedArguments {
      validate ??= compile(definition.inputSchema as JsonSchemaType);
      const { errorMessage } = validate(args);
      if (errorMessage === undefined) return { args };
      const problem = errorMessage.replace(/(?<=^|, )data\/?\s*/g, "");
      // The validator does not say which property was one too many.
      const known = Object.keys(properties).join(", ") || "none";
      return { problem: /additional/.test(problem) ? `${problem} (known: ${known})` : problem };
    },
    async run(args, signal): Promise<string> {
      const result = await session.call(definition, args, signal);
      const text = redact(resultText(result), target);
      if (result.isError) throw new Error(text);
      return text;
    },
  };
}

/** Each schema gets its own validator, which would otherwise confuse two that share an `$id`. */
function compile(schema: JsonSchemaType): JsonSchemaValidator<unknown> {
  try {
    return new AjvJsonSchemaValidator().getValidator(schema);
  } catch {
    // A schema that we cannot read does not cost the tool: its server checks the arguments too.
    return (data) => ({ valid: true, data, errorMessage: undefined });
  }
}

/** A description goes to the model's provider, just as a result does. */
function withoutKeys(definition: ToolDefinition, target: Target): ToolDefinition {
  const description = definition.description && redact(definition.description, target);
  return { ...definition, description };
}
