// An MCP result as text, which is all that a chat completions tool message can hold.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { equalJson, parseJson } from "../../text/strings.ts";

const EMPTY = "[The tool returned nothing.]";

export function resultText({ content, structuredContent }: CallToolResult): string {
  const parts = content.map(blockText).filter((text) => text.trim());
  if (structuredContent !== undefined && !parts.some((part) => repeats(part, structuredContent))) {
    parts.push(JSON.stringify(structuredContent));
  }
  return parts.join("\n\n") || EMPTY;
}

/** Whether a paragraph of `resultText` is our remark, and not the server's words. */
export function isRemark(paragraph: string): boolean {
  return paragraph === EMPTY || /^\[(Not shown|Link): .*\]$/s.test(paragraph);
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return notShown(block.mimeType, block.data);
    case "resource_link":
      return `[Link: ${block.title ?? block.name}, ${block.uri}]`;
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return resource.text;
      return notShown(`${resource.uri}, ${resource.mimeType ?? "binary"}`, resource.blob);
    }
  }
}

function notShown(what: string, base64: string): string {
  return `[Not shown: ${what}, ${Buffer.byteLength(base64, "base64")} bytes]`;
}

/** Servers are advised to copy structured content into a text. Some wrap it as `result`. */
function repeats(text: string, structured: unknown): boolean {
  return [text, parseJson(text)].some(
    (value) => equalJson(value, structured) || equalJson({ result: value ?? null }, structured),
  );
}
