import { configureGlobal } from "fast-check";

configureGlobal({ seed: 1 });

// A developer's own settings must not send a test to a provider or a tracing host.
for (const variable of Object.keys(process.env)) {
  if (/^(LLM|BAILIAN|MCP|LANGSMITH|LANGCHAIN|OPENAI)_|^INIT_CWD$/.test(variable))
    delete process.env[variable];
}
