// `run` starts each user message with a tag. It tells equal conversations apart, and keeps two
// plays of one from sharing more of the prompt cache than two customers would.

const TAG = /\[conversation (\d+), play ([^\]\s]+)\]\n?/g;

export function tagged(text: string, conversation: number, play: string): string {
  return `[conversation ${conversation}, play ${play}]\n${text}`;
}

/** The play that the last tag in the text names. */
export function playIn(text: string): string | undefined {
  return [...text.matchAll(TAG)].at(-1)?.[2];
}

/** An agent may have put the message in a template, so a tag can stand anywhere in the text. */
export function withoutTags(text: string): { text: string; tags: string; conversation?: number } {
  let tags = "";
  let conversation: number | undefined;
  const rest = text.replace(TAG, (tag, number: string) => {
    tags += tag;
    conversation = Number(number);
    return "";
  });
  return { text: rest, tags, conversation };
}

/** The play that the last tag in a request's bytes names. */
export function playInBytes(body: Buffer): string | undefined {
  const start = body.lastIndexOf("[conversation ");
  return start < 0 ? undefined : playIn(body.toString("utf8", start, body.indexOf("]", start) + 1));
}
