import { ABILITIES, type Ability } from "../../shared/agent/abilities.ts";
import type { Results } from "../results/format.ts";
import { terminalLine } from "../terminal.ts";
import { listed } from "./numbers.ts";

/** One plain sentence for each loop that was left out, and each reason. */
export function notSupported({ unsupported = [] }: Pick<Results, "unsupported">): string[] {
  return [...Map.groupBy(unsupported, ({ loop }) => loop)].flatMap(([loop, all]) => {
    const byReason = Map.groupBy(all, ({ lacks }) =>
      listed(lacks.map((name) => ABILITIES[name as Ability] ?? name)),
    );
    return [...byReason].map(([what, own]) => {
      const parts = own.flatMap(({ params }) => (params.suite ? String(params.suite) : []));
      const where = parts.length > 0 ? ` in some of ${listed(parts)}` : "";
      return terminalLine(`${loop}: not supported${where}, since it lacks ${what}.`);
    });
  });
}
