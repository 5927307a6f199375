import { resolve } from "node:path";

/** npm runs a script in the project's root, but the user means the folder that they typed it in. */
export function whereTyped(path: string): string {
  const { INIT_CWD: typedIn, npm_package_name: project } = process.env;
  const moved = project === "agent-loop-bench" && typedIn && typedIn !== process.cwd();
  return moved ? resolve(typedIn, path) : path;
}
