// guardedFetch beside plain undici, and one turn with each file tool beside a plain tool in an agent with no seal.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { conversation, openSeal, repliesIn } from "./support/agents.js";
import { againstPeer } from "./support/apart.js";
import { folderWith, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const path = "prices.csv";
/** For each tool: its arguments, and its peer, which returns as much as the tool does. */
const FILE_TOOLS = {
  read_file: [() => ({ path }), async (file) => (await readFile(file, "utf8")).slice(0, 50_000)],
  write_file: [(content) => ({ path, content }), (file, { content }) => writeFile(file, content)],
  edit_file: [
    (_, edits) => ({ path, old_string: `price${edits}`, new_string: `price${edits + 1}` }),
    async (file, edit) =>
      writeFile(file, (await readFile(file, "utf8")).replace(edit.old_string, edit.new_string)),
  ],
  // The tool reads every row, to count them.
  parse_csv: [
    () => ({ path }),
    async (file) =>
      (await import("csv-parse/sync")).parse(await readFile(file), { delimiter: ";" }).slice(0, 201),
  ],
};

async function fetching({ sealed, origin }, kB) {
  const { guardedFetch, fetch } = await import(sealed ? "../dist/tools/index.js" : "undici");
  const get = sealed ? (url) => guardedFetch(url, { privateHosts: ["127.0.0.1"] }) : fetch;
  return async () => assert.equal((await (await get(`${origin}/${kB}`)).arrayBuffer()).byteLength, kB * 1000);
}

async function usingFile({ work: name, sealed }, kB, atEnd) {
  const content = `id;name;price0\n${times(kB * 45, (id) => `${id};item ${id};1,50\n`).join("")}`;
  const workspaceRoot = folderWith([[path, name === "write_file" ? "" : content]]);
  const [argsFor, plain] = FILE_TOOLS[name];
  const file = join(workspaceRoot, path);
  const tools = sealed
    ? (await import("../dist/tools/index.js")).builtinTools({ workspaceRoot, dangerous: true })
    : [
        tool(async (args) => JSON.stringify((await plain(file, args)) ?? "Done."), {
          name,
          schema: z.looseObject({}),
        }),
      ];
  let turns = 0;
  const play = await conversation({
    seal: sealed && (await openSeal({}, atEnd)),
    tools,
    turns: [() => ({ name, args: argsFor(content, turns++) })],
  });
  let reply;
  atEnd(async () => {
    if (["read_file", "parse_csv"].includes(name)) assert.match(reply, /item 199/);
    const edits = name === "edit_file" ? turns : 0;
    assert((await readFile(file, "utf8")) === content.replace("price0", `price${edits}`));
  });
  return async () => {
    [reply] = repliesIn(await play(), 1);
  };
}

const compare = await againstPeer(import.meta.url, (settings, ...rest) =>
  (settings.work in FILE_TOOLS ? usingFile : fetching)(settings, ...rest),
);
const sizes = (rounds) => [90, 900].map((size) => ({ size, rounds, warmUp: size < 100 ? rounds : 1 }));

const server = createServer(({ url }, response) => response.end(Buffer.alloc(1000 * url.slice(1))));
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;
const rows = await compare({ work: "guardedFetch" }, sizes(51), { origin });
server.close().closeAllConnections();
for (const work of Object.keys(FILE_TOOLS)) rows.push(...(await compare({ work }, sizes(9))));
printTable("The built-in tools beside plain ones, by kB", rows);
