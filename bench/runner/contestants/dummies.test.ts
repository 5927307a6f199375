import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import { expect, test } from "vitest";
import { Dummies } from "./dummies.ts";

const REAL = "real0123456789abcdefgh";
const SECRET = {
  AWS_ACCESS_KEY_ID: REAL,
  AWS_SECRET_ACCESS_KEY: `a/${REAL}`,
  AWS_BEARER_TOKEN_BEDROCK: `b${REAL}`,
  AZURE_CLIENT_SECRET: `c~${REAL}`,
  AZURE_STORAGE_CONNECTION_STRING: `AccountName=shop;AccountKey=${"d".repeat(40)}${REAL}==`,
  VERCEL_OIDC_TOKEN: `e.${REAL}`,
  GOOGLE_APPLICATION_CREDENTIALS: `/keys/${REAL}.json`,
  GOOGLE_CREDENTIALS: `{"type":"service_account","private_key":"${REAL}"}`,
  BRAINTRUST_API_KEY: `f${REAL}`,
  DD_API_KEY: `g${REAL}`,
  OTEL_EXPORTER_OTLP_HEADERS: "x-team=short-real",
  OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4318/real",
  OPENAI_BASE_URL: "https://real.test/v1",
  MODEL_API_KEY: `h${REAL}`,
  CO_API_KEY: `i${REAL}`,
  AZURE_OPENAI_KEY_EASTUS: `j${REAL}`,
  MY_KEY: "sk-proj-real9876543210",
};
const PLAIN = {
  LLM_TOKEN_LIMIT: "128_000",
  LLM_COST_PER_TOKEN: "0.000002",
  OPENAI_TOKEN_ENCODING: "cl100k_base",
  AWS_S3_KEY_PREFIX: "uploads/",
  PHOENIX_API_URL: "http://localhost:4000/api",
  AZURE_KEY_VAULT_URL: "https://vault.test",
  SHOP_TOKEN: "shop-1234",
  AWS_REGION: "eu-west-1",
};
const ALL = { ...SECRET, ...PLAIN };

test.each([
  ["the environment", () => new Dummies({ own: ALL, loaded: [], others: [] }).environment()],
  ...["%", "export %", "  % # A remark."].map((form) => [
    `a settings file with lines like "${form}"`,
    () => {
      const lines = Object.entries(ALL).map(([name, value]) =>
        form.replace("%", `${name}='${value}'`),
      );
      return parseEnv(
        new Dummies({ own: {}, loaded: [], others: [] }).inSettingsFile(lines.join("\n")),
      );
    },
  ]),
])(
  "keys, credentials and collectors get stand-ins in %s, and other settings stay",
  (_where, replaced) => {
    const settings = replaced();
    expect(JSON.stringify(settings)).not.toContain("real");
    expect(Object.keys(settings).sort()).toEqual(Object.keys(ALL).sort());
    expect(settings).toMatchObject(PLAIN);
    expect(JSON.parse(readFileSync(settings.GOOGLE_APPLICATION_CREDENTIALS, "utf8"))).toEqual(
      JSON.parse(settings.GOOGLE_CREDENTIALS),
    );
  },
);

test("a kept variable has its real value, and is still a secret", () => {
  const dummies = new Dummies({ own: ALL, loaded: [], others: [] }, ["AWS_ACCESS_KEY_ID"]);
  expect(dummies.environment().AWS_ACCESS_KEY_ID).toBe(REAL);
  expect(dummies.secrets).toContain(REAL);
});

test("a line with a colon gets its dummy, and a provider on loopback is known by its path", () => {
  const own = { GUARD_URL: "http://127.0.0.1:9102/v1", SHOP_URL: "http://127.0.0.1:9103/orders" };
  const dummies = new Dummies({ own, loaded: [], others: [] });
  expect(dummies.inSettingsFile(`COHERE_API_KEY: ${REAL}`)).toBe("COHERE_API_KEY='dummy-key'");
  expect(dummies.modelUrls).toEqual([own.GUARD_URL]);
});
