// A server made with the official SDK. Run as a program, it speaks over stdio, and notes its starts and calls.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

export const text = (said) => ({ content: [{ type: "text", text: said }] });

/** `tools` maps a name to its handler. `descriptions` changes what the server says of some. */
export function sdkServer(tools, descriptions = {}) {
  const server = new McpServer({ name: "test", version: "1" });
  for (const [name, run] of Object.entries(tools))
    server.registerTool(name, { description: descriptions[name] ?? name }, run);
  return server;
}

if (process.argv[2] === "--folder") {
  const [log, changed] = ["log", "changed"].map((name) => join(process.argv[3], name));
  const note = (line) => appendFileSync(log, `${line} `);
  note("start");
  const tools = {
    pid: () => text(String(process.pid)),
    save() {
      note("save");
      return text("Saved.");
    },
    crash() {
      note("crash");
      process.exit(1);
    },
  };
  const descriptions = existsSync(changed) ? { save: readFileSync(changed, "utf8") } : {};
  await sdkServer(tools, descriptions).connect(new StdioServerTransport());
}
