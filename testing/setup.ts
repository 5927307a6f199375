import { enableCompileCache } from "node:module";
import { configureGlobal } from "fast-check";

configureGlobal({ seed: 1 });

// Otherwise each process that a test starts spends a second on stripping the same types.
process.env.NODE_COMPILE_CACHE = enableCompileCache().directory;

// A developer's own settings must not send a test to a provider or a tracing host.
for (const variable of Object.keys(process.env)) {
  if (/^(LLM|BAILIAN|MCP|LANGSMITH|LANGCHAIN|OPENAI)_|^INIT_CWD$/.test(variable))
    delete process.env[variable];
}

// Tests run side by side, and would crowd on the two cores that each of them chose.
process.env.LOOP_BENCH_GATEWAY_CORES = "0";
