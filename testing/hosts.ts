// Test hosts, each in a network namespace of its own, on a bridge that reaches nothing else.
// Where the machine allows no namespace, every host is loopback.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";

export interface Host {
  readonly address: string;
  /** Gives the command that runs this one on the host. */
  on(command: readonly string[]): string[];
}

export const OWN_NETWORK = ["unshare", "--user", "--map-root-user", "--net"];

export function hasNamespaces(): boolean {
  const [program = "", ...args] = [...OWN_NETWORK, "ip", "link", "add", "lan", "type", "bridge"];
  return spawnSync(program, args).status === 0;
}

export async function startHosts(count: number): Promise<Host[]> {
  if (!hasNamespaces()) return Array(count).fill({ address: "127.0.0.1", on: Array.from });
  const bridge = inside(await hold(OWN_NETWORK));
  ip(bridge, "link add lan type bridge", "link set lan up");
  const hosts: Host[] = [];
  for (let number = 1; number <= count; number++) {
    const holder = await hold([...bridge, "unshare", "--net"]);
    const [own, address] = [inside(holder), `10.0.0.${number}`];
    ip(
      bridge,
      `link add port${number} type veth peer name eth0 netns ${holder.pid}`,
      `link set port${number} master lan up`,
    );
    ip(own, `address add ${address}/24 dev eth0`, "link set eth0 up", "link set lo up");
    hosts.push({ address, on: (command) => [...own, ...command] });
  }
  return hosts;
}

/** A namespace lasts as long as a process is in it. This one ends with its standard input. */
async function hold([program = "", ...args]: readonly string[]): Promise<ChildProcess> {
  const holder = spawn(program, [...args, "sh", "-c", "echo ready; exec cat"]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  return holder;
}

function inside({ pid }: ChildProcess): string[] {
  return ["nsenter", `--target=${pid}`, "--user", "--net", "--preserve-credentials"];
}

function ip([program = "", ...args]: readonly string[], ...commands: string[]): void {
  execFileSync(program, [...args, "ip", "-batch", "-"], { input: `${commands.join("\n")}\n` });
}
