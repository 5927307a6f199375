// A function tool as OpenAI's models read it: a declaration in the manner of TypeScript.
import { isRecord } from "../../../shared/text/strings.ts";

type Schema = Record<string, unknown>;

/** A definition that many others name would otherwise multiply without bound. */
const MAX_EXPANSIONS = 200;

export function declarationOf({ name, description, parameters }: Schema): string {
  const root = isRecord(parameters) ? parameters : {};
  const open = new Set<unknown>();
  let expansions = 0;

  function typeOf(schema: unknown): string {
    if (!isRecord(schema)) return "any";
    if (typeof schema.$ref === "string") return referred(schema.$ref);
    const options = schema.anyOf ?? schema.oneOf ?? schema.allOf;
    if (Array.isArray(options)) return options.map(typeOf).join(" | ");
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (Array.isArray(values)) return values.map((value) => JSON.stringify(value)).join(" | ");
    return [schema.type ?? (schema.properties ? "object" : "any")]
      .flat()
      .map((type, index) => (index === 0 ? namedType(type, schema) : String(type)))
      .join(" | ");
  }

  function namedType(type: unknown, schema: Schema): string {
    if (type === "array") return `${typeOf(schema.items)}[]`;
    if (type !== "object") return type === "integer" ? "number" : String(type);
    const required = Array.isArray(schema.required) ? schema.required : [];
    const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => {
      const { description, default: usual } = isRecord(field) ? field : ({} as Schema);
      const note = usual == null ? "" : ` // default: ${JSON.stringify(usual)}`;
      return `${comment(description)}${key}${required.includes(key) ? "" : "?"}: ${typeOf(field)},${note}\n`;
    });
    return fields.length > 0 ? `{\n${fields.join("")}}` : "object";
  }

  function referred(path: string): string {
    const target = path
      .split("/")
      .slice(1)
      .reduce<unknown>((at, key) => (isRecord(at) ? at[key] : undefined), root);
    if (open.has(target) || ++expansions > MAX_EXPANSIONS) return "any";
    open.add(target);
    const type = typeOf(target);
    open.delete(target);
    return type;
  }

  const input = typeOf(root);
  const takes = input === "object" || input === "any" ? "" : `_: ${input}`;
  return `${comment(description)}type ${name} = (${takes}) => any;\n\n`;
}

function comment(text: unknown): string {
  const lines = typeof text === "string" ? text.split("\n").map((line) => line.trim()) : [];
  return lines.map((line) => line && `// ${line}\n`).join("");
}
