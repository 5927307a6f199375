/** Whose fault a failure is. */
export interface Blame {
  readonly culprit?: "loop" | "workload" | "gateway" | "parity";
  /** The loop that was being measured. */
  readonly contestant?: string;
  /** The failure in our own words alone. Its message may also quote a log or a conversation. */
  readonly unquoted?: string;
}

/** Something that can fail, with the words that name it, such as "the loop file ./a.ts". */
export interface Party extends Blame {
  readonly name: string;
}

/**
 * A command could not do its job, for a cause that the message names. It is shown with no stack.
 * Code decides by its blame, which survives the way between processes, and never by its wording.
 */
export class Failure extends Error implements Blame {
  readonly culprit: Blame["culprit"];
  readonly contestant: Blame["contestant"];
  readonly unquoted: Blame["unquoted"];

  constructor(message: string, { culprit, contestant, unquoted }: Blame = {}) {
    super(message);
    this.culprit = culprit;
    this.contestant = contestant;
    this.unquoted = unquoted;
  }
}

export function loopFailure(contestant: string, message: string, unquoted?: string): Failure {
  return new Failure(message, { culprit: "loop", contestant, unquoted });
}

export function workloadParty(file: string): Party {
  return { name: `the workload file ${file}`, culprit: "workload" };
}
