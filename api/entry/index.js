export * from "#api/index";
