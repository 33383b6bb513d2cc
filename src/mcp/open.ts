import type { DynamicStructuredTool } from "@langchain/core/tools";
import type * as Adapters from "@langchain/mcp-adapters";
import { CallsealError, messageOf } from "../errors.js";
import { isMissingPackage } from "../lazy.js";
import { printable } from "../visible.js";
import { portableName } from "./names.js";
import { givenTo, type ServerSecrets } from "./secrets.js";
import type { McpServer } from "./server.js";
import { withLaunch } from "./stdio/launch.js";
import { showingStderr } from "./stdio/stderr.js";

/** All that a server says about a tool that can reach the model or a policy. */
export interface McpToolInfo {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations: Record<string, unknown>;
}

export interface OpenServer {
  tools: DynamicStructuredTool[];
  close(): Promise<void>;
}

async function loadAdapters(): Promise<typeof Adapters> {
  let adapters: typeof Adapters;
  try {
    adapters = await import(/* turbopackOptional: true */ "@langchain/mcp-adapters");
  } catch (cause) {
    if (!isMissingPackage(cause)) throw cause;
    const message = "MCP needs one more package. Run: npm install @langchain/mcp-adapters";
    throw new CallsealError("not_found", message, { cause });
  }
  // A peer range would keep callseal out of every app that has version 1 for its own use.
  if (adapters.MCPAdapter) return adapters;
  throw new CallsealError(
    "not_found",
    "MCP needs a newer package. Run: npm install @langchain/mcp-adapters@2",
  );
}

export function infoOf({ name, description, schema, metadata }: DynamicStructuredTool): McpToolInfo {
  const annotations = metadata?.annotations ?? {};
  return JSON.parse(JSON.stringify({ name, description, inputSchema: schema, annotations }));
}

/** With a `name`, tools are called `name_tool`. `hidden` is kept from a sandboxed server. */
export async function openServer(
  server: McpServer,
  name: string | undefined,
  secrets: ServerSecrets,
  hidden: readonly string[] = [],
): Promise<OpenServer> {
  const { MCPAdapter } = await loadAdapters();
  secrets.add(givenTo(server));

  async function start(
    connection: { url: string } | { command: string; args: string[]; stderr: "pipe" },
  ): Promise<OpenServer> {
    // No hooks and no elicitation: either would add to a call after the gate has judged it.
    const adapter = new MCPAdapter({
      servers: { [name ?? "server"]: { ...connection, elicitation: false } },
      prefixToolNameWithServerName: name !== undefined,
      outputHandling: "content",
    });
    try {
      const tools = await adapter.listTools();
      if (new Set(tools.map((tool) => portableName(tool.name))).size < tools.length) {
        throw new Error("The MCP server lists two tools under one name.");
      }
      return { tools, close: () => adapter.close() };
    } catch (cause) {
      await adapter.close();
      // It quotes the server, and so does its cause, which is left out.
      throw new CallsealError("service_unavailable", printable(secrets.mask(messageOf(cause))));
    }
  }

  const { maxRisk: _, ...connection } = server;
  if ("url" in connection) {
    const { authProvider, ...http } = connection;
    return start({ ...http, ...(authProvider && { authProvider: secrets.tokens.watching(authProvider) }) });
  }
  return withLaunch(connection, hidden, (launch) =>
    showingStderr(name ?? "server", secrets, () => start({ ...launch, stderr: "pipe" })),
  );
}
