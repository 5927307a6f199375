// Gives a shell step of the workflow that `init` writes.

export function stepOf(workflow: string, name: string): string {
  const [, step = ""] = workflow.split(`- name: ${name}\n`);
  const script = /run: \|\n((?: {10}.*\n)+)/.exec(step)?.[1];
  if (!script) throw new Error(`the workflow has no step "${name}"`);
  return script;
}
