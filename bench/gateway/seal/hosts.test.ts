import { expect, test } from "vitest";
import { Hosts } from "./hosts.ts";

const hosts = new Hosts(
  { "*.shop.test": "allow", "ads.shop.test": "block", "api.groq.test": "allow" },
  ["http://localhost:4000/v1"],
);

test.each([
  ["http://127.0.0.2:5432", true, "allow"],
  ["http://[::1]:80", true, "allow"],
  ["https://DB.shop.test.", true, "allow"],
  ["https://ads.shop.test", false, "block"],
  ["https://shop.test", false, undefined],
  ["https://db.shop.test.other.test", false, undefined],
  ["https://dbxshop.test", false, undefined],
  ["http://127.0.0.1.other.test", false, undefined],
  ["https://api.groq.test", false, "allow"],
  ["http://127.0.0.1:4000", false, "allow"],
])("%s is reached directly: %s, and its rule is %s", (url, isDirect, rule) => {
  expect([hosts.isDirect(new URL(url)), hosts.ruleFor(new URL(url))]).toEqual([isDirect, rule]);
});

test.each([
  [
    "https://a.test/openai/deployments/gpt/chat/completions?api-version=1",
    {},
    "/v1/chat/completions",
  ],
  ["https://a.test/openai/responses", {}, "/v1/responses"],
  ["https://a.test/api/v1/responses", {}, "/v1/responses"],
  ["https://a.test/anthropic/v1/messages", { "anthropic-version": "1" }, "/v1/messages"],
  ["https://mail.test/v1/messages", {}, undefined],
  ["https://forms.test/forms/7/responses", {}, undefined],
  ["https://api.groq.test/openai/v1/embeddings", {}, undefined],
])("a POST to %s with %j is for the gateway's %s", (url, headers, path) => {
  expect(hosts.modelPathOf(new URL(url), { method: "POST", headers })).toBe(path);
});
