export * from "#api/suite";
