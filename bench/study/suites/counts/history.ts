// A request to Responses can name what the provider stored, which a cold simulator never saw.
import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import type { Exchange } from "./exchanges.ts";

/** Gives each request of a cassette with the earlier items in place of their ids. */
export function withHistories(exchanges: readonly Exchange[]): Exchange[] {
  const histories = new Map<unknown, unknown[]>();
  const items = new Map<unknown, unknown>();
  return exchanges.map((exchange) => {
    if (exchange.api !== "responses") return exchange;
    const { previous_response_id: previous, ...rest } = exchange.request;
    const earlier = histories.get(previous);
    const given = Array.isArray(rest.input) ? rest.input : [{ role: "user", content: rest.input }];
    const own = given.map((item) =>
      isRecord(item) && item.type === "item_reference" ? (items.get(item.id) ?? item) : item,
    );
    const input = [...(earlier ?? []), ...own];

    const { id, output } = responseIn(exchange.response);
    if (id && Array.isArray(output)) {
      histories.set(id, [...input, ...output]);
      for (const item of output.filter(isRecord)) items.set(item.id, item);
    }
    const isWhole = !earlier && own.every((item, at) => item === given[at]);
    if (isWhole) return exchange;
    return { ...exchange, request: { ...(earlier ? rest : exchange.request), input } };
  });
}

/** A stream's last event holds the whole response. */
function responseIn(recorded: unknown): Record<string, unknown> {
  if (typeof recorded !== "string") return isRecord(recorded) ? recorded : {};
  const events = recorded.match(/(?<=^data:).*/gm)?.map((data) => parseJson(data));
  const response = events?.filter(isRecord).findLast((event) => event.response)?.response;
  return isRecord(response) ? response : {};
}
