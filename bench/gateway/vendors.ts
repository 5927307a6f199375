/** Whose API a request is written for. */
export type Vendor = "openai" | "anthropic";
