// The official filesystem server over stdio, through connectMcp and a seal, beside the bare adapter.
import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { conversation, openSeal, repliesIn } from "./support/agents.js";
import { againstPeer } from "./support/apart.js";
import { CLI, runNode } from "./support/command.js";
import { folderWith, notes, times } from "./support/inputs.js";
import { printTable, scratchFolder } from "./support/measure.js";

const SERVER = import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
const FILES = times(50, (n) => [`notes${n}.md`, notes(2000, n)]);

function serversFor({ workspaceRoot }, count) {
  // The server greets on standard error.
  const quietly = ["--import", "data:text/javascript,console.error=()=>{}"];
  const server = { command: process.execPath, args: [...quietly, fileURLToPath(SERVER), workspaceRoot] };
  return Object.fromEntries(times(count, (n) => [`files${n}`, server]));
}

async function connect({ sealed, home, lockFile, ...place }, count) {
  const servers = serversFor(place, count);
  if (sealed) return (await import("../dist/mcp/index.js")).connectMcp({ servers, home, lockFile });
  const { MCPAdapter } = await import("@langchain/mcp-adapters");
  const adapter = new MCPAdapter({ servers, prefixToolNameWithServerName: true });
  return { tools: await adapter.listTools(), close: () => adapter.close() };
}

const WORK = {
  "servers connected": (settings, size) => async () => {
    const { tools, close } = await connect(settings, size);
    await close();
    assert.equal(tools.filter(({ name }) => name.endsWith("read_text_file")).length, size);
  },
  async "files read"(settings, size, atEnd) {
    const { sealed, home, workspaceRoot } = settings;
    const { tools, close } = await connect(settings, 1);
    atEnd(close);
    const { name } = tools.find(({ name }) => name.endsWith("read_text_file"));
    const policy = { workspaceRoot, tools: { [name]: { risk: "read", paths: ["path"] } } };
    const files = FILES.slice(0, size);
    const play = await conversation({
      seal: sealed && (await openSeal({ policy, home }, atEnd)),
      tools,
      turns: files.map(([file]) => ({ name, args: { path: join(workspaceRoot, file) } })),
    });
    return async () => {
      for (const [at, reply] of repliesIn(await play(), size).entries())
        assert(reply.includes(files[at][1].slice(0, 40)));
    };
  },
};

const compare = await againstPeer(import.meta.url, (settings, ...rest) =>
  WORK[settings.work](settings, ...rest),
);

const place = {
  workspaceRoot: folderWith(FILES),
  home: scratchFolder(),
  lockFile: join(scratchFolder(), "lock.json"),
};
// The first connection warns that every tool is new.
console.warn = () => {};
await (await connect({ ...place, sealed: true }, 10)).close();
await runNode([CLI, "mcp", "accept", "--yes", "--lock", place.lockFile, "--home", place.home]);

const connections = [
  { size: 1, rounds: 3, warmUp: 1 },
  { size: 10, rounds: 1, warmUp: 0 },
];
const reads = [
  { size: 5, rounds: 11, warmUp: 15 },
  { size: 50, rounds: 3, warmUp: 0 },
];
printTable("MCP beside the bare adapter", [
  ...(await compare({ work: "servers connected" }, connections, place)),
  ...(await compare({ work: "files read" }, reads, place)),
]);
