// The flags that choose what answers.
import { type Command, Option } from "commander";
import { CACHE_NAMES } from "../gateway/cache/models.ts";
import { PROFILES, type ProfileName } from "../gateway/profiles.ts";
import { oneOf, positiveNumber, someText, wholeNumber } from "./values.ts";

/** Each of these chooses a real model. */
export const PROVIDER_FLAGS = ["baseUrl", "live", "local"];

export const ANTHROPIC_FLAG: Option = new Option(
  "--anthropic-base-url <url>",
  "the provider for requests to Anthropic's API",
).conflicts(["profile", "cache", "local"]);

export function addModelFlags(command: Command): Command {
  return addSourceFlags(command.option("--stream", "stream the replies"));
}

/** The gateway has only these, since each request to it says whether it is streamed. */
export function addSourceFlags(command: Command): Command {
  const profiles = Object.keys(PROFILES) as ProfileName[];
  const profile = new Option("--profile <name>", `the simulator's latency: ${profiles.join(", ")}`)
    .argParser(oneOf("profile", profiles))
    .conflicts(PROVIDER_FLAGS);
  const cache = new Option(
    "--cache <model>",
    `the simulator's prompt cache: ${CACHE_NAMES.join(", ")} (default: by protocol and model)`,
  )
    .argParser(oneOf("cache model", CACHE_NAMES))
    .conflicts(PROVIDER_FLAGS);
  command
    .addOption(profile)
    .addOption(cache)
    .option("--seed <n>", "the same seed repeats a simulated run", wholeNumber(0, 2 ** 32), 1);
  return addProviderFlags(command, "call the provider in LLM_BASE_URL and LLM_MODEL");
}

export function addProviderFlags(command: Command, live: string): Command {
  return command
    .option("--base-url <url>", "call this OpenAI-compatible provider, and not the simulator")
    .option(
      "--model <name>",
      "the provider's model; with --local, a name on Hugging Face or a GGUF file",
      someText,
    )
    .option("--live", live)
    .addOption(
      new Option("--local", "run a small model on this machine, with llama.cpp").conflicts([
        "baseUrl",
        "live",
      ]),
    );
}

export function addCapFlags(command: Command): Command {
  return command
    .option(
      "--max-cost <amount>",
      "a provider's cap, at the LLM_PRICE_ settings",
      positiveNumber(1e6),
    )
    .option(
      "--max-tokens <n>",
      "a provider's cap, in input and output tokens",
      wholeNumber(1, 1e12),
    );
}
