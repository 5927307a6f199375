export * from "#api/conformance";
