// A stream of chat completions reports usage only on request, in one more chunk with no choices.
import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import { recordsOf } from "../../../traffic/response.ts";
import type { Protocol } from "../protocol.ts";

const FIELD = Buffer.from(',"stream_options":{"include_usage":true}');
const HAS_USAGE = /^data:.*"usage":\s*\{/;

export const optionalUsage: Protocol["optionalUsage"] = {
  ask(json, body): Buffer | undefined {
    if (!isRecord(json) || json.stream !== true) return undefined;
    const { stream_options: options } = json;
    if (options === undefined) {
      const end = body.lastIndexOf("}");
      return Buffer.concat([body.subarray(0, end), FIELD, body.subarray(end)]);
    }
    if (isRecord(options) && options.include_usage) return undefined;
    const stream_options = { ...options, include_usage: true };
    return Buffer.from(JSON.stringify({ ...json, stream_options }));
  },
  isAdded(line): boolean {
    const chunk = HAS_USAGE.test(line) && parseJson(line.slice("data:".length));
    return isRecord(chunk) && !chunk.error && recordsOf(chunk.choices).length === 0;
  },
};
