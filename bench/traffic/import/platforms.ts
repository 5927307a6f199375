// LangSmith's runs, Langfuse's traces and observations, and LiteLLM's logs.
import { readUsage, reconcileUsage } from "../../../shared/model/wire.ts";
import { isRecord } from "../../../shared/text/strings.ts";
import { sum } from "../../core/statistics.ts";
import { type Fields, recordsOf } from "../response.ts";
import { readAttributes } from "./attributes.ts";
import {
  CUT_SHORT,
  fieldOf,
  fieldsIn,
  type Logged,
  type LoggedCall,
  msOf,
  NO_CONTENT,
  nameIn,
  unpacked,
} from "./logged.ts";
import { attributesIn } from "./otel-values.ts";

type Reader = (record: Fields) => Logged;

/** Gives undefined for a record of none of them. */
export function platformOf(record: Fields): Reader | undefined {
  if (fieldOf(record, "runType")) return langSmithRun;
  if (fieldOf(record, "callType")) return liteLlmCall;
  if (
    typeof record.type === "string" &&
    record.id &&
    fieldOf(record, "traceId") &&
    fieldOf(record, "startTime")
  )
    return langfuseObservation;
  const trace = isRecord(record.trace) ? record.trace : record;
  const isTrace =
    trace.id &&
    trace.timestamp &&
    !("role" in trace) &&
    ("observations" in record || fieldOf(trace, "projectId", "htmlPath"));
  return isTrace ? () => langfuseTrace(trace) : undefined;
}

/** A run's own `session_id` is its project, and its thread is in the metadata. */
function langSmithRun(run: Fields): Logged {
  const [extra, kind, name = ""] = [
    fieldsIn(run.extra),
    fieldOf(run, "runType"),
    nameIn(run, "name"),
  ];
  const metadata = fieldsIn(extra.metadata ?? run.metadata ?? run.custom_metadata);
  const startMs = msOf(fieldOf(run, "startTime"));
  const logged = {
    trace: nameIn(run, "traceId") ?? "",
    id: nameIn(run, "id", "runId"),
    parent: nameIn(run, "parentRunId"),
    session: nameIn(metadata, "threadId", "sessionId", "conversationId"),
    startMs,
    endMs: msOf(fieldOf(run, "endTime")),
  };
  if (kind === "tool") return { ...logged, tool: { name, callId: nameIn(extra, "toolCallId") } };
  if (kind !== "llm") return { ...logged, input: run.inputs };

  const [input, output, params] = [
    fieldsIn(run.inputs),
    fieldsIn(run.outputs),
    fieldsIn(extra.invocation_params),
  ];
  const { message } = fieldsIn([output.generations].flat(2)[0]);
  const reply = fieldsIn(fieldOf(message, "kwargs", "data") ?? message);
  const counts = fieldsIn(reply.usage_metadata ?? output.usage_metadata ?? metadata.usage_metadata);
  const details = fieldsIn(counts.input_token_details ?? run.prompt_token_details);
  const own = reconcileUsage({
    input: [counts.input_tokens, run.prompt_tokens || undefined],
    output: [counts.output_tokens, run.completion_tokens || undefined],
    cacheRead: [details.cache_read],
    cacheWrite: [details.cache_creation],
    total: [counts.total_tokens],
    reasoning: fieldsIn(counts.output_token_details).reasoning,
  });
  const firstToken =
    fieldOf(run, "firstTokenTime") ??
    recordsOf(unpacked(run.events)).find((one) => one.name === "new_token")?.time;
  const isHidden = [input, output].some((one) => Object.keys(one).length === 0);
  const call: LoggedCall = {
    ...(own.usage.input === null
      ? readUsage(output.usage ?? fieldOf(output.llm_output, "tokenUsage", "usage"))
      : own),
    source: name,
    failed: Boolean(run.error),
    responseId: nameIn(reply.response_metadata ?? output, "id"),
    firstChunkMs: msOf(firstToken) - startMs,
    content: isHidden
      ? `${NO_CONTENT}unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS, and export the runs with their inputs and outputs`
      : { input, output, tools: params.tools, model: metadata.ls_model_name ?? params.model },
  };
  return { ...logged, call };
}

function langfuseTrace(trace: Fields): Logged {
  const session = nameIn(trace, "sessionId");
  return {
    trace: String(trace.id),
    isTrace: true,
    session,
    input: trace.input,
    startMs: Number.NaN,
    endMs: Number.NaN,
  };
}

/** One that came by OpenTelemetry keeps that span's attributes in its metadata. */
function langfuseObservation(observation: Fields): Logged {
  const { type, input, output, level } = observation;
  const [name = "", failed] = [nameIn(observation, "name"), level === "ERROR"];
  const attributes = attributesIn(fieldsIn(fieldsIn(observation.metadata).attributes));
  const span = readAttributes(attributes, { name, failed, hasDropped: false, events: [] });
  const startMs = msOf(fieldOf(observation, "startTime"));
  const logged = {
    trace: String(fieldOf(observation, "traceId")),
    id: String(observation.id),
    parent: nameIn(observation, "parentObservationId"),
    session: nameIn(observation, "sessionId") ?? span.session,
    startMs,
    endMs: msOf(fieldOf(observation, "endTime")),
  };
  if (type === "TOOL") return { ...logged, tool: span.tool ?? { name } };
  if (type !== "GENERATION") return { ...logged, input };

  // Each of these counts leaves out the others: "input" is without "input_cache_read".
  const counts = fieldsIn(fieldOf(observation, "usageDetails", "usage"));
  const total = (pattern: RegExp): (number | undefined)[] => {
    const found = Object.entries(counts).filter(
      ([key, count]) => pattern.test(key) && typeof count === "number",
    );
    return [found.length > 0 ? sum(found.map(([, count]) => Number(count))) : undefined];
  };
  const own = reconcileUsage({
    input: total(/^input($|_)|^cache_\w+_input_tokens$/),
    output: total(/^output($|_)/),
    cacheRead: total(/cache_read|cached/),
    cacheWrite: total(/cache_(creation|write)/),
    total: [counts.total],
  });
  const { tools, system, stream } = span.setup ?? {};
  const model = fieldOf(observation, "model", "providedModelName");
  const content =
    typeof span.call?.content === "object"
      ? span.call.content
      : [input, output].some((one) => one == null || one === "")
        ? `${NO_CONTENT}turn off capture_input=False and any mask, and export the observations with their input and output`
        : [input, output].some(
              (one) => typeof one === "string" && one.includes("<truncated due to size"),
            )
          ? `${CUT_SHORT}raise LANGFUSE_MAX_EVENT_SIZE_BYTES`
          : { input, output, tools, system, stream, model };
  const firstChunkMs = msOf(fieldOf(observation, "completionStartTime")) - startMs;
  const usage = span.call?.usage?.input == null ? own : span.call;
  return {
    ...logged,
    call: {
      ...usage,
      source: name,
      failed,
      responseId: span.call?.responseId,
      firstChunkMs,
      content,
    },
  };
}

/** A standard logging object, or a row of the proxy's spend logs. */
function liteLlmCall(log: Fields): Logged {
  const startMs = msOf(log.startTime);
  const id = nameIn(log, "litellmCallId", "requestId", "id");
  const logged = { trace: String(id), id, startMs, endMs: msOf(log.endTime) };
  if (!/completion|responses|messages|generate_content/.test(String(log.call_type))) return logged;

  const request = fieldsIn(log.proxy_server_request);
  const [input, output] = [
    fieldOf(request, "messages", "input") ? request : unpacked(log.messages),
    fieldsIn(log.response),
  ];
  const params = fieldsIn(log.model_parameters);
  const text = JSON.stringify([input, output]);
  const content = text.includes("litellm_truncated")
    ? `${CUT_SHORT}raise MAX_STRING_LENGTH_PROMPT_IN_DB`
    : text.includes("redacted-by-litellm") ||
        [input, output].some((one) => Object.keys(one ?? {}).length === 0)
      ? `${NO_CONTENT}set turn_off_message_logging to false, and store_prompts_in_spend_logs to true for spend logs`
      : {
          input,
          output,
          tools: params.tools,
          system: fieldOf(params, "system", "instructions"),
          model: log.model,
        };
  const streams = log.stream ?? request.stream;
  const call: LoggedCall = {
    ...readUsage(output.usage ?? log),
    source: "LiteLLM",
    failed: log.status === "failure",
    responseId: nameIn(output, "id"),
    firstChunkMs: streams ? msOf(log.completionStartTime) - startMs : undefined,
    content,
  };
  // Where the caller names no session, LiteLLM makes one up for each call.
  return {
    ...logged,
    session: nameIn(log, "sessionId") ?? nameIn(log, "traceId"),
    isSessionDoubtful: true,
    call,
  };
}
