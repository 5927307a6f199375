#!/usr/bin/env bash
# Installs the last commit as a user would, from a tarball and from git, and uses each install.
# Usage: bash scripts/try-install.sh
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "try-install: line $LINENO failed: $BASH_COMMAND" >&2' ERR
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error
export npm_config_prefer_offline=true
# No install may need a compiler. docs/architecture.md says what keeps node-gyp from starting.
export MAKE=false

# refuses TEXT ARGUMENT...: the command exits with 2, says TEXT, and shows no stack.
refuses() {
  local code=0
  npx --no loop-bench "${@:2}" >refusal.txt 2>&1 || code=$?
  if [ $code = 2 ] && grep -qF "$1" refusal.txt && ! grep -q '^ *at ' refusal.txt; then return; fi
  cat refusal.txt >&2
  return 1
}

# A clone has no untracked file that could stand in for a missing one.
git clone -q "$checkout" "$work/clone"

cat >"$work/install.mjs" <<JS
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { stepOf } from "$checkout/testing/workflow.ts";
const step = stepOf(readFileSync(".github/workflows/loop-bench.yml", "utf8"), "Install loop-bench");
execFileSync("bash", ["-ec", step], { stdio: "inherit" });
JS
for npm in 11 12; do
  echo "From git on npm $npm, in a CommonJS project, by the step of the workflow that init writes"
  mkdir -p "$work/$npm/loop-bench" && cd "$work/$npm/loop-bench"
  npm init -y >/dev/null
  npm install --prefix ../npm "npm@$npm"
  node "$checkout/scripts/loop-bench.js" init >/dev/null
  # npm 12 needs a newer Node than a machine may have, and the launcher puts one on the PATH.
  PATH="$work/$npm/npm/node_modules/.bin:$PATH" RUNNER_TEMP=$work/$npm GITHUB_PATH=path.txt \
    PACKAGE="git+file://$work/clone" node "$checkout/scripts/with-node.js" "$work/install.mjs"
  "$(cat path.txt)/loop-bench" --help >/dev/null
done
cp node_modules/agent-loop-bench/examples/my-loop.ts .
npx --no loop-bench run --quick --no-warm-up --profile instant --concurrency 2 --rounds 1 \
  --loops handwritten,./my-loop.ts
grep -q my-loop scratch/REPORT.md

echo "From a tarball, in an empty folder"
cd "$work/clone"
ln -s "$checkout/node_modules" node_modules
tarball=$(npm pack --pack-destination "$work")
mkdir "$work/from-pack" && cd "$work/from-pack"
npm install --prefix . "$work/$tarball"
package=node_modules/agent-loop-bench
# The README's own commands for an installed package. npx must never fetch a package of that name.
node "$checkout/scripts/with-node.js" testing/package-commands.ts >readme.sh
npm_config_yes=false bash -e readme.sh
test -s scratch/workload.json

echo "What is packed, and what is left out"
for lock in "$work"/clone/loops/peers/*/package-lock.json; do
  cmp "$lock" "$package/dist/${lock#"$work/clone/"}"
done
for absent in bench loops shared results/peers.json; do test ! -e $package/$absent; done
question=(advise --concurrency 300 --latency 800 --stream --restart)
diff <(npx --no loop-bench "${question[@]}" | sed "/^From /d") \
  <(cd "$work/clone" && node scripts/loop-bench.js "${question[@]}" | sed "/^From /d")
refuses "in a clone" run --suite source
for absent in better-sqlite3 pg vitest; do test ! -e node_modules/$absent; done
refuses "npm install @langchain/langgraph-checkpoint-sqlite" run --suite durability --quick --loops langgraph
refuses "npx loop-bench peers pi" run --quick --loops pi
refuses "in a checkout" check --against HEAD

echo "The types and the exports"
echo '{ "type": "module" }' >examples/package.json
cat >tsconfig.json <<JSON
{
  "compilerOptions": {
    "module": "nodenext", "strict": true, "noEmit": true, "skipLibCheck": true,
    "types": ["node"], "typeRoots": ["$checkout/node_modules/@types"]
  },
  "include": ["examples"]
}
JSON
node "$checkout/node_modules/typescript/bin/tsc"
node "$checkout/scripts/with-node.js" "$PWD/examples/graph.ts"
echo "The installs work."
