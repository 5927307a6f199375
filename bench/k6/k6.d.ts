// The parts of k6's modules that script.js uses.

declare module "k6" {
  export function sleep(seconds: number): void;
}

declare module "k6/data" {
  export const SharedArray: new <T>(name: string, read: () => T[]) => readonly T[];
}

declare module "k6/execution" {
  const execution: {
    readonly scenario: { readonly iterationInTest: number };
    readonly instance: { readonly vusInitialized: number };
    readonly test: {
      readonly options: { readonly executionSegment: string | null };
      abort(reason: string): void;
    };
  };
  export default execution;
}

declare module "k6/http" {
  export interface Response {
    readonly status: number;
    readonly body: string | null;
    readonly timings: { readonly blocked: number; readonly duration: number };
  }
  const http: {
    request(method: string, url: string, body: string | null, params: object): Response;
  };
  export default http;
}

declare module "k6/metrics" {
  export class Counter {
    constructor(name: string, isTime?: boolean);
    add(value: number, tags?: Readonly<Record<string, string>>): void;
  }
  export class Trend extends Counter {}
}
