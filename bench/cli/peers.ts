import type { Command } from "commander";
import { notify } from "../core/terminal.ts";
import { install, isInstalled, PEER_NAMES, type PeerName } from "../runner/contestants/peers.ts";
import { listOf, oneOf } from "./values.ts";

export function definePeers(command: Command): void {
  const parse = listOf(oneOf("peer", PEER_NAMES));
  command
    .argument(
      "[names...]",
      `${PEER_NAMES.join(", ")} (default: all)`,
      (text, earlier: PeerName[] = []) => [...earlier, ...parse(text)],
    )
    .action((names: PeerName[]) => {
      for (const peer of names.length > 0 ? names : PEER_NAMES) {
        if (isInstalled(peer)) continue;
        notify(`Installing ${peer} with npm ci.`);
        install(peer);
      }
      notify("Installed. Measure with: loop-bench run --suite peers");
    });
}
