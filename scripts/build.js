// Compiles dist/, which is what an installed package runs. npm calls this to pack, and to install
// from git, on whatever Node the user has. A checkout never runs dist/.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { installDependencies, ROOT } from "./launcher.js";

const NO_ASSET = /\.ts$|(^|[\\/])(node_modules|fixtures|tsconfig\.json)$/;
const tsc = join(ROOT, "node_modules/typescript/bin/tsc");

if (!existsSync(tsc)) installDependencies();
rmSync(join(ROOT, "dist"), { recursive: true, force: true });
for (const project of ["tsconfig.build.json", "tsconfig.types.json"]) {
  // `npm pack` keeps standard output for the tarball's name.
  const { status } = spawnSync(process.execPath, [tsc, "-p", join(ROOT, project)], {
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) process.exit(1);
}
// What the code finds beside itself, such as the corpus and the peers' lock files.
for (const area of ["shared", "loops", "bench"]) {
  cpSync(join(ROOT, area), join(ROOT, "dist", area), {
    recursive: true,
    filter: (path) => !NO_ASSET.test(relative(ROOT, path)),
  });
}
