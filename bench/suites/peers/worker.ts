// One loop's untimed work, apart from the others. It notes every import, so its own come late.
import { registerHooks } from "node:module";
import { fileURLToPath } from "node:url";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import type { Footprint } from "./footprint.ts";
import type { Prompts } from "./prompts.ts";

export type Anatomy = Prompts & { readonly footprint: Footprint };

const api = {
  async triage(options: SuiteOptions): Promise<Measured> {
    return (await import("../triage/run.ts")).runTriageLoops(options);
  },

  async anatomy(options: SuiteOptions): Promise<Anatomy> {
    const prompts = await (await import("./prompts.ts")).readPrompts(options);
    const { entryIn, footprintOf } = await import("./footprint.ts");
    return { ...prompts, footprint: footprintOf(entryIn(imports), imports) };
  },
};

export type PeersWorkerApi = typeof api;

const imports = new Map<string, Set<string>>();
registerHooks({
  resolve(specifier, context, next) {
    const resolved = next(specifier, context);
    if (context.parentURL?.startsWith("file:") && resolved.url.startsWith("file:")) {
      const parent = fileURLToPath(context.parentURL);
      imports.set(parent, (imports.get(parent) ?? new Set()).add(fileURLToPath(resolved.url)));
    }
    return resolved;
  },
});
(await import("../../core/child.ts")).serveParent(api);
