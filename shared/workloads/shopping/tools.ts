import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools.ts";
import { CATALOGUE, deliveredPrice, KINDS, type Offer, SHOPS } from "./catalogue.ts";

export type Descriptions = "clear" | "vague";

const PAGE_SIZE = 4;

/** Only the descriptions differ. The names, the arguments and the results are the same. */
export function shoppingTools(descriptions: Descriptions): Tool[] {
  const say = (clear: string, vague: string): string => (descriptions === "clear" ? clear : vague);
  return [
    defineTool({
      name: "split_request",
      description: say(
        "Splits a customer's request into the product, the budget and what to avoid. Call it once, first.",
        "Processes text.",
      ),
      schema: z.object({ request: z.string().describe(say("The customer's own words", "Input")) }),
      run: ({ request }) => split(request),
    }),
    defineTool({
      name: "search_catalogue",
      description: say(
        `Lists the offers of all shops for a product, ${PAGE_SIZE} a page, with material and list price. It shows no stock, shipping or duty.`,
        "Finds things.",
      ),
      schema: z.object({
        query: z.string().describe(say("The kind of product", "Input")),
        page: z.int().min(1).optional().describe(say("1 unless given", "A number")),
      }),
      run: ({ query, page = 1 }) => search(query, page),
    }),
    defineTool({
      name: "compare_prices",
      description: say(
        "Gives the stock of offers, and their delivered price with shipping and duty. Neither ever changes.",
        "Gets more data.",
      ),
      schema: z.object({
        ids: z.array(z.string()).min(1).describe(say("The ids of all offers to compare", "Input")),
      }),
      run: ({ ids }) => ids.map(quote).join("\n"),
    }),
  ];
}

function kindIn(text: string): string | undefined {
  return KINDS.find((kind) => text.toLowerCase().includes(kind.split(" ").at(-1) ?? kind));
}

function split(request: string): string {
  const amount = /(?<=(?:€|\beur) ?)\d+(?:[.,]\d+)?|\d+(?:[.,]\d+)?(?= ?(?:€|eur))/i.exec(request);
  return JSON.stringify({
    product: kindIn(request) ?? null,
    budget: amount && Number(amount[0].replace(",", ".")),
    avoid: /plastic/i.test(request) ? "plastic" : null,
  });
}

function search(query: string, page: number): string {
  const kind = kindIn(query);
  if (!kind) return `Nothing matches. The shops sell: ${KINDS.join(", ")}.`;
  const hits = CATALOGUE.filter((offer) => offer.kind === kind);
  const shown = hits.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(listing);
  return [...shown, `Page ${page} of ${Math.ceil(hits.length / PAGE_SIZE)}.`].join("\n");
}

function listing({ id, kind, material, shop, price }: Offer): string {
  return `${id}: ${material} ${kind} at ${shop}, list price ${price} euros`;
}

function quote(id: string): string {
  const offer = CATALOGUE.find((one) => one.id === id.toUpperCase());
  if (!offer) return `${id}: no such offer`;
  const { shipping, dutyPercent } = SHOPS[offer.shop];
  const stock = offer.inStock ? "in stock" : "out of stock";
  return `${offer.id}: ${stock}, ${deliveredPrice(offer)} euros delivered (shipping ${shipping}, duty ${dutyPercent}%)`;
}
