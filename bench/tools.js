// guardedFetch beside plain undici, and the file tools in an agent at a usual size and ten times that.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createAgent } from "langchain";
import { fetch } from "undici";
import { createSeal } from "../dist/index.js";
import { scriptedModel } from "../dist/testing/index.js";
import { builtinTools, guardedFetch } from "../dist/tools/index.js";
import { printTable, race, scratchFolder } from "./support/measure.js";

const server = createServer(({ url }, response) => response.end(Buffer.alloc(Number(url.slice(1)))));
await once(server.listen(0, "127.0.0.1"), "listening");
const fetches = [];
for (const bytes of [100_000, 1_000_000]) {
  const url = `http://127.0.0.1:${server.address().port}/${bytes}`;
  const contenders = {
    undici: async () => (await fetch(url)).arrayBuffer(),
    guardedFetch: async () => (await guardedFetch(url, { privateHosts: ["127.0.0.1"] })).arrayBuffer(),
  };
  fetches.push({ bytes, ...(await race(contenders, { rounds: 100, warmUp: 20 })) });
}
server.close().closeAllConnections();
printTable("One loopback request, median ms", fetches);

const workspaceRoot = scratchFolder();
const seal = createSeal({ home: scratchFolder() });
const tools = builtinTools({ workspaceRoot, dangerous: true });
const turn = (name, args) => {
  const agent = createAgent({
    model: scriptedModel([{ name, args }]),
    tools,
    middleware: [seal.middleware()],
  });
  return async () => {
    const { messages } = await agent.invoke({ messages: [{ role: "user", content: "Go." }] });
    if (messages.at(-2).status === "error") throw new Error(messages.at(-2).text);
  };
};
const files = [];
for (const rows of [3_000, 30_000]) {
  const path = `${rows}.csv`;
  const content = `id;name;price\n${Array.from({ length: rows }, (_, id) => `${id};item ${id};1,50\n`).join("")}`;
  writeFileSync(join(workspaceRoot, path), content);
  const contenders = {
    calculate: turn("calculate", { expression: "1" }),
    read_file: turn("read_file", { path }),
    write_file: turn("write_file", { path, content }),
    edit_file: turn("edit_file", { path, old_string: "price", new_string: "price" }),
    parse_csv: turn("parse_csv", { path }),
  };
  files.push({ rows, bytes: content.length, ...(await race(contenders, { rounds: 7 })) });
}
await seal.close();
printTable("One agent turn, median ms (calculate shows the turn's own cost)", files);
