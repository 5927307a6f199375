// Gives a shell step of the workflow that `init` writes. As a program, it prints one of a file.
import { readFileSync } from "node:fs";

export function stepOf(workflow: string, name: string): string {
  const [, step = ""] = workflow.split(`- name: ${name}\n`);
  const script = /run: \|\n((?: {10}.*\n)+)/.exec(step)?.[1];
  if (!script) throw new Error(`the workflow has no step "${name}"`);
  return script;
}

if (import.meta.main) {
  const [path = "", name = ""] = process.argv.slice(2);
  process.stdout.write(stepOf(readFileSync(path, "utf8"), name));
}
