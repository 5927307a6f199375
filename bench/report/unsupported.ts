import { ABILITIES, type Ability } from "../../shared/agent/abilities.ts";
import type { Results } from "../results/format.ts";
import { terminalLine } from "../terminal.ts";

/** One plain sentence for each loop that was left out for a lacking ability. */
export function notSupported({ unsupported = [] }: Pick<Results, "unsupported">): string[] {
  return unsupported.map(({ loop, params, lacks }) => {
    const conditions = Object.entries(params).map((entry) => entry.join(" "));
    const where = conditions.length > 0 ? ` with ${conditions.join(", ")}` : "";
    const what = lacks.map((name) => ABILITIES[name as Ability] ?? name).join(" and ");
    return terminalLine(`${loop}: not supported${where}, since it lacks ${what}.`);
  });
}
