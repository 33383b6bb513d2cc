import { mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolMessage } from "@langchain/core/messages";
import { expect, test } from "vitest";
import { codes, replies, spyTool } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { bank, heldBody, pay, SIGNED } from "./bank.js";

const CACHED = { risk: "read", cache: true };

test("a result is reused for the same arguments in the same thread only", async () => {
  const { start, runs } = bank(CACHED, {
    turns: [pay(1), pay(2), pay(1)],
    body: ({ amount }) => `got ${amount}`,
  });
  expect(replies(await start("a")).map(({ content }) => content)).toEqual(["got 1", "got 2", "got 1"]);
  expect(runs).toHaveLength(2);
  await start("b");
  expect(runs).toHaveLength(4);
});

test.each([
  ["unless the policy says so", { risk: "read" }, undefined],
  [
    "when it reports an error",
    CACHED,
    () => new ToolMessage({ status: "error", content: "No.", tool_call_id: "x" }),
  ],
])("a result is not reused %s", async (_when, rule, body) => {
  const { start, runs } = bank(rule, { turns: [pay(), pay()], body });
  await start();
  expect(runs).toHaveLength(2);
});

test("a result is not reused after its time", async () => {
  const { start, runs } = bank({ risk: "read", cache: { ttlMs: 10 } });
  await start();
  await sleep(30);
  await start();
  expect(runs).toHaveLength(2);
});

test("a hit is authorized like any call", async () => {
  const { start } = bank({ ...CACHED, limits: [{ calls: 1, per: "thread" }] }, { turns: [pay(), pay()] });
  expect(codes(await start())).toEqual(["ok", "limit_exceeded"]);
});

test("a side effect on the same home empties the cache as it starts, and again as it ends", async () => {
  const reader = bank(CACHED);
  const { body, started, finish } = heldBody();
  const writer = bank(SIGNED, { home: reader.seal.home, body });
  await reader.start();
  const written = writer.start("other");
  await started;
  await reader.start();
  finish("paid");
  await written;
  expect(reader.runs).toHaveLength(2);
  await reader.start();
  expect(reader.runs).toHaveLength(3);
});

function rewriteInDisguise(file) {
  const { atime, mtime } = statSync(file);
  writeFileSync(file, readFileSync(file, "utf8").toUpperCase());
  utimesSync(file, atime, mtime);
}

test.each([
  ["an edit that keeps the size and time", "docs/deep/a.txt", rewriteInDisguise],
  ["a deletion", "docs/deep/a.txt", (file) => rmSync(file)],
  ["an edit deep in a folder", "docs", rewriteInDisguise],
  ["a new file in a folder", "docs", (file) => writeFileSync(`${file}.new`, "")],
])("%s is noticed", async (_change, path, change) => {
  const workspaceRoot = scratchFolder();
  const file = join(workspaceRoot, "docs/deep/a.txt");
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, "text");
  const look = spyTool("look");
  const { start } = bank(SIGNED, {
    tools: [look],
    rules: { look: { ...CACHED, paths: ["path"], workspaceRoot } },
    turns: [{ name: "look", args: { path } }],
  });
  await start();
  await start();
  expect(look.runs).toHaveLength(1);
  change(file);
  await start();
  expect(look.runs).toHaveLength(2);
});
