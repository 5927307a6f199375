export {
  connectMcp,
  type McpConnection,
  McpFailure,
  type McpOptions,
} from "../shared/tools/mcp/index.ts";
