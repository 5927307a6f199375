export * from "#api/mcp";
