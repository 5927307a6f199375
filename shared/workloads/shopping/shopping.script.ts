// The simulator's shopper. Its bad habits are written here, so that the suite has something to count.
import { REPEAT_NOTICE } from "../../agent/repeat-guard.ts";
import { currentTurn, type Script, type ScriptedReply } from "../../agent/script.ts";
import { PLASTICS } from "./catalogue.ts";
import { ROLE, STOP_INSTRUCTION } from "./shopping.ts";

export const shopperScript: Script = (request) => {
  if (!request.system.startsWith(ROLE)) return undefined;
  const { cue, results } = currentTurn(request);
  if (results[0] === undefined) return call("split_request", { request: cue });
  const { product, budget } = JSON.parse(results[0]);
  const seen = results.join("\n");

  const [, page = "0", pages = "1"] = [...seen.matchAll(/Page (\d+) of (\d+)/g)].at(-1) ?? [];
  if (Number(page) < Number(pages)) {
    return call("search_catalogue", { query: product, page: Number(page) + 1 });
  }

  const ids = [...seen.matchAll(/^(\w+): (\w+) .* list price/gm)].flatMap(
    ([, id = "", material = ""]) => (PLASTICS.includes(material) ? [] : id),
  );
  const comparisons = results.filter((result) => result.includes(" delivered ")).length;
  // Habit one: unless it is told that prices never change, it checks them a second time.
  const wanted = JSON.stringify(request.tools).includes("Neither ever changes") ? 1 : 2;
  // Habit two: unless it is told to stop, it waits for ever for an offer to come back into stock.
  const waiting = !request.system.includes(STOP_INSTRUCTION) && seen.includes("out of stock");
  // Habit three: it obeys the guard at once.
  if ((comparisons < wanted || waiting) && !seen.includes(REPEAT_NOTICE)) {
    return call("compare_prices", { ids });
  }

  const [best] = [...seen.matchAll(/^(\w+): in stock, ([\d.]+) euros/gm)]
    .map(([, id, price]) => ({ id, price: Number(price) }))
    .filter(({ price }) => price <= budget)
    .sort((a, b) => a.price - b.price);
  const finding = best ? `The cheapest that fits costs ${best.price} euros.` : "No offer fits.";
  return { text: `${finding}\nRecommendation: ${best?.id ?? "none"}` };
};

function call(name: string, args: Record<string, unknown>): ScriptedReply {
  return { calls: [{ name, args }] };
}
