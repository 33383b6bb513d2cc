import type { DynamicStructuredTool } from "@langchain/core/tools";
import { z } from "zod";
import { checkOptions, text } from "../check-options.js";
import { resolveHome } from "../store/home.js";
import { admitsMoreThan, behindGate } from "./ceiling.js";
import { Lock } from "./lock.js";
import { infoOf, openServer } from "./open.js";
import { type Pins, pinsOf } from "./pins.js";
import { ServerSecrets } from "./secrets.js";
import { checkServer, type McpServer } from "./server.js";
import { ServerSessions } from "./session.js";

export interface McpOptions {
  /** By name. A server's tools are called `name_tool`. */
  servers: Record<string, McpServer>;
  /** The default is `mcp.lock.json`. */
  lockFile?: string;
  /** The seal's `home`, if it is not the default. */
  home?: string;
}

export interface WithheldTool {
  name: string;
  reason: "new" | "changed" | "risk_ceiling";
}

export interface McpConnection {
  /** The tools that match their pins. Each still needs a policy. */
  tools: DynamicStructuredTool[];
  withheld: WithheldTool[];
  close(): Promise<void>;
}

const path = text("a path").optional();
const mcpOptions = z.strictObject({ servers: z.record(z.string(), z.unknown()), lockFile: path, home: path });

/**
 * Connects to MCP servers, and gives those of their tools that a person has accepted.
 *
 * ```ts
 * const mcp = await connectMcp({ servers: { docs: { url, maxRisk: "read" } } });
 * const agent = createSecuredAgent({ model, tools: mcp.tools, policy: "policy.yaml" });
 * ```
 */
export async function connectMcp(options: McpOptions): Promise<McpConnection> {
  checkOptions("connectMcp", mcpOptions, options);
  const servers = Object.entries(options.servers);
  for (const [name, server] of servers) checkServer(name, server);
  const home = resolveHome(options.home);
  const lock = new Lock(options.lockFile, home);
  const accepted = lock.accepted();

  const all = servers.map(([name, server]) => {
    const secrets = new ServerSecrets(server);
    // Runs at every restart too, so no call reaches a server whose tools were not compared with their pins.
    const sessions = new ServerSessions(name, async () => {
      const { tools, close } = await openServer(server, name, secrets, [home]);
      try {
        return { tools, pinned: pinnedAmong(name, tools, lock, accepted), close };
      } catch (error) {
        await close();
        throw error;
      }
    });
    return { maxRisk: server.maxRisk, secrets, sessions };
  });
  const close = async (): Promise<void> => {
    await Promise.all(all.map(({ sessions }) => sessions.close()));
  };
  const connection: McpConnection = { tools: [], withheld: [], close };
  try {
    const started = await Promise.all(
      all.map(async (each) => ({ ...each, ...(await each.sessions.start()) })),
    );
    for (const { maxRisk, secrets, sessions, tools, pinned } of started) {
      for (const tool of tools) {
        if (!pinned.has(tool.name)) {
          connection.withheld.push({ name: tool.name, reason: accepted.has(tool.name) ? "changed" : "new" });
        } else if (admitsMoreThan(maxRisk, infoOf(tool))) {
          connection.withheld.push({ name: tool.name, reason: "risk_ceiling" });
        } else connection.tools.push(behindGate(tool, maxRisk, home, secrets, sessions));
      }
    }
    return connection;
  } catch (error) {
    await close();
    throw error;
  }
}

function pinnedAmong(
  server: string,
  tools: DynamicStructuredTool[],
  lock: Lock,
  accepted: Pins,
): Map<string, DynamicStructuredTool> {
  const changes = lock.compare(server, pinsOf(tools.map(infoOf)), accepted);
  const unaccepted = new Set(changes.filter(({ after }) => after).map(({ name }) => name));
  if (unaccepted.size > 0) {
    console.warn(
      `callseal: new or changed tools of "${server}" are withheld (${unaccepted.size}). ${lock.advice}`,
    );
  }
  return new Map(tools.filter(({ name }) => !unaccepted.has(name)).map((tool) => [tool.name, tool]));
}
