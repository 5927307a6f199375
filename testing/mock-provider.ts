export * from "../loops/conformance/mock-provider.ts";
