export * from "#api/langgraph";
