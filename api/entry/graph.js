export * from "#api/graph";
