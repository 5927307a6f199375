import { runnable } from "../core/paths.ts";
import type { OfferedWork, SentWork, Work } from "./worker/work.ts";

/** Parts a work into what can be sent to a worker, and the functions that the parent offers it. */
export function sendWork(work: Work): { sent: SentWork; offered?: Partial<OfferedWork> } {
  if (typeof work === "string") return { sent: work };
  if (work instanceof URL) return { sent: { module: runnable(work).href } };
  const { conversations } = work;
  return {
    sent: { ...work, conversations: Boolean(conversations) },
    offered: { conversation: conversations },
  };
}
