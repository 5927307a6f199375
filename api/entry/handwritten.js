export * from "#api/handwritten";
