import type { DynamicStructuredTool } from "@langchain/core/tools";
import { z } from "zod";
import { checkOptions, text } from "../check-options.js";
import { resolveHome } from "../store/home.js";
import { admitsMoreThan, behindGate } from "./ceiling.js";
import { Lock } from "./lock.js";
import { infoOf, openServer } from "./open.js";
import { pinsOf } from "./pins.js";
import { checkServer, type McpServer } from "./server.js";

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
  const opening = servers.map(async ([name, server]) => ({
    name,
    maxRisk: server.maxRisk,
    ...(await openServer(server, name, [home])),
  }));
  const close = async (): Promise<void> => {
    await Promise.all(
      opening.map((each) =>
        each.then(
          (open) => open.close(),
          () => {},
        ),
      ),
    );
  };
  const connection: McpConnection = { tools: [], withheld: [], close };
  try {
    for (const { name, maxRisk, tools, secrets } of await Promise.all(opening)) {
      const changes = lock.compare(name, pinsOf(tools.map(infoOf)), accepted);
      const unaccepted = new Set(changes.filter(({ after }) => after).map((change) => change.name));
      for (const tool of tools) {
        if (unaccepted.has(tool.name)) {
          connection.withheld.push({ name: tool.name, reason: accepted.has(tool.name) ? "changed" : "new" });
        } else if (admitsMoreThan(maxRisk, infoOf(tool))) {
          connection.withheld.push({ name: tool.name, reason: "risk_ceiling" });
        } else connection.tools.push(behindGate(tool, maxRisk, home, secrets));
      }
      if (unaccepted.size > 0) {
        console.warn(
          `callseal: new or changed tools of "${name}" are withheld (${unaccepted.size}). ${lock.advice}`,
        );
      }
    }
    return connection;
  } catch (error) {
    await close();
    throw error;
  }
}
