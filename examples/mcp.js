// The official filesystem server behind a seal. It needs no key, and works in a scratch folder.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createSecuredAgent } from "callseal";
import { connectMcp } from "callseal/mcp";
import { scriptedModel } from "callseal/testing";

const scratch = mkdtempSync(join(tmpdir(), "callseal-example-"));
const [workspaceRoot, home, lockFile] = ["work", "home", "mcp.lock.json"].map((name) => join(scratch, name));
mkdirSync(workspaceRoot);
writeFileSync(join(workspaceRoot, "note.txt"), "Hello from MCP.");

const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const servers = { files: { command: process.execPath, args: [server, workspaceRoot], maxRisk: "read" } };

// The first connection gives no tools. A person reads them with `npx callseal mcp accept`.
await (await connectMcp({ servers, lockFile, home })).close();
const cli = fileURLToPath(new URL("cli/main.js", import.meta.resolve("callseal")));
execFileSync(process.execPath, [cli, "mcp", "accept", "--yes", "--lock", lockFile, "--home", home]);

const { tools, close } = await connectMcp({ servers, lockFile, home });
const agent = createSecuredAgent({
  model: scriptedModel([
    { name: "files_read_text_file", args: { path: "note.txt" } },
    { name: "files_read_text_file", args: { path: "../mcp.lock.json" } },
    { name: "files_list_directory", args: { path: "." } },
  ]),
  tools,
  home,
  policy: { workspaceRoot, tools: { files_read_text_file: { risk: "read", paths: ["path"] } } },
});
const { messages } = await agent.invoke({ messages: [{ role: "user", content: "Read my note." }] });
for (const { name, text } of messages.filter(({ type }) => type === "tool")) console.log(`${name}: ${text}`);

await Promise.all([close(), agent.seal.close()]);
rmSync(scratch, { recursive: true });
