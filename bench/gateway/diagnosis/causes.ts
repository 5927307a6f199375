/** Why a request can miss a cache that it could have hit. */
export const CAUSES = {
  systemChanged: {
    title: "Changing text in the system prompt",
    remedy: "Move what changes, such as the time, into the latest message.",
  },
  toolsReordered: { title: "Reordered tools", remedy: "Sort the tools once." },
  toolsChanged: {
    title: "Changed tools",
    remedy: "Send the same definitions in every call, and refuse calls to those that are off.",
  },
  historyDropped: {
    title: "Dropped history",
    remedy: "Drop many messages at once and seldom, and not a few in every call.",
  },
  historyEdited: {
    title: "Edited history",
    remedy: "Only append, or save up the edits and make them at once.",
  },
  breakpointsMissing: {
    title: "Missing breakpoints",
    remedy:
      "Mark the last block that later requests repeat, with cache_control or OpenAI's prompt_cache_breakpoint.",
  },
  historySummarised: {
    title: "Summarised history",
    remedy: "A summary must miss once, so this does not count as avoidable.",
  },
} as const;

export type Cause = keyof typeof CAUSES;

export const CAUSE_NAMES = Object.keys(CAUSES) as Cause[];

/** The one cause that is no mistake. */
export const SUMMARY = "historySummarised" satisfies Cause;
