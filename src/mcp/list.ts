import { portableName } from "./names.js";
import { infoOf, type McpToolInfo, openServer } from "./open.js";
import { ServerSecrets } from "./secrets.js";
import { checkServer, type McpServer } from "./server.js";

/**
 * Asks a server for its tools, and disconnects. The answer is the server's own word, and is not pinned.
 * With `name`, the tools are named as `connectMcp` names that server's: `name_tool`.
 */
export async function listMcpTools(server: McpServer, name?: string): Promise<McpToolInfo[]> {
  checkServer(name ?? "server", server);
  const { tools, close } = await openServer(server, name, new ServerSecrets(server));
  await close();
  return tools.map((tool) => ({ ...infoOf(tool), ...(name && { name: portableName(tool.name) }) }));
}
