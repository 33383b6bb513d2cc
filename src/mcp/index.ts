export { connectMcp, type McpConnection, type McpOptions, type WithheldTool } from "./connect.js";
export { listMcpTools } from "./list.js";
export type { McpToolInfo } from "./open.js";
export type { McpServer } from "./server.js";
