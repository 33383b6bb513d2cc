import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { safeJoin } from "callseal/tools";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { workspace } from "./support.js";

test("safeJoin stays inside its root", () => {
  const root = scratchFolder();
  expect(safeJoin(root, "a/b")).toBe(join(root, "a/b"));
  expect(() => safeJoin(root, "../b")).toThrow("outside the workspace");
});

test("read_file's pages add up to the file", async () => {
  const text = `${"€".repeat(20_000)}\n${"line\n".repeat(15_000)}`;
  const { call } = workspace({ "a.txt": `\uFEFF${text}` });
  let joined = "";
  for (let offset = 0; offset >= 0; ) {
    const [part, next] = (await call("read_file", { path: "a.txt", offset })).split(
      /\n\[.* offset (\d+)\.\]$/,
    );
    joined += part;
    offset = Number(next);
  }
  expect(joined).toBe(text);
});

test("write_file makes folders and keeps the mode, and list_dir shows the result", async () => {
  const { call, root, read } = workspace({ "run.sh": "old" });
  fs.chmodSync(join(root, "run.sh"), 0o750);
  await call("write_file", { path: "run.sh", content: "new" });
  await call("write_file", { path: "a/b/c.txt", content: "é" });
  expect([read("run.sh"), read("a/b/c.txt")]).toEqual(["new", "é"]);
  expect(fs.statSync(join(root, "run.sh")).mode & 0o777).toBe(0o750);
  expect(await call("list_dir", {})).toBe('{"entries":["a/","run.sh"]}');
});

test.each([".git/hooks/pre-commit", "sub/.GIT/config", "sub/.git", ".husky/pre-commit", "sub/.ENVRC"])(
  "%s cannot be written",
  async (path) => {
    const { call, root } = workspace();
    expect(await call("write_file", { path, content: "x" })).toMatch(/Nothing in \.\w+ can be written/);
    expect(fs.readdirSync(root)).toEqual([]);
  },
);

test("edit_file changes one passage and nothing else", async () => {
  const { call, read } = workspace({ a: "\uFEFFone\r\ntwo\r\naaa\n", b: Buffer.from("caf\xe9", "latin1") });
  const edit = (path, old_string) => call("edit_file", { path, old_string, new_string: "$&\n2" });
  expect(await edit("a", "aa")).toContain("more than once");
  expect(await edit("a", "six")).toContain("not in the file");
  expect(await edit("b", "caf")).toContain("not UTF-8");
  await edit("a", "one\ntwo");
  expect(read("a")).toBe("\uFEFF$&\r\n2\r\naaa\n");
});

test.each([
  ["read_file", {}],
  ["parse_csv", {}],
  ["write_file", { content: "x" }],
])("%s refuses a pipe", async (name, args) => {
  const { call, root } = workspace();
  execFileSync("mkfifo", [join(root, "pipe")]);
  expect(await call(name, { path: "pipe", ...args })).toContain("not a regular file");
});

/** Swaps in a symlink after every check, just before the tool first opens something. */
function swapOnOpen(root, swapped, target) {
  const open = fs.promises.open;
  let done = false;
  const spy = vi.spyOn(fs.promises, "open").mockImplementation((path, ...rest) => {
    if (!done && String(path).startsWith(root)) {
      done = true;
      fs.renameSync(join(root, swapped), join(root, "moved"));
      fs.symlinkSync(target, join(root, swapped));
    }
    return open(path, ...rest);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

test.each([
  ["read_file", "a", { path: "a/b/c" }],
  ["read_file", "a/b/c", { path: "a/b/c" }],
  ["list_dir", "a", { path: "a/b" }],
  ["write_file", "a", { path: "a/b/new/d", content: "x" }],
  ["write_file", "a/b/c", { path: "a/b/c", content: "x" }],
  ["edit_file", "a/b", { path: "a/b/c", old_string: "canary", new_string: "x" }],
])("%s holds when %s becomes a symlink", async (name, swapped, args) => {
  const outside = workspace({ "a/b/c": "canary" });
  const { call, root } = workspace({ "a/b/c": "inside" });
  swapOnOpen(root, swapped, join(outside.root, swapped));
  expect(await call(name, args)).toContain("changed after it was checked");
  expect([fs.readdirSync(join(outside.root, "a/b")), outside.read("a/b/c")]).toEqual([["c"], "canary"]);
});

test.each([
  ['id,price\n007,"1,50"\n', {}],
  ["\uFEFFid;price\r\n;\r\n\r\n007;1,50\r\n", {}],
  ["id\tprice\t\r007\t1,50\t", {}],
  ["sep=:\r\nid:price\r\n007:1,50", {}],
  ["Prices\nid;price\n007;1,50", { skip_lines: 1 }],
  [Buffer.from("\uFEFFid\tprice\r\n007\t1,50", "utf16le"), { encoding: "utf-16le" }],
])("parse_csv reads %j", async (content, args) => {
  const table = JSON.parse(await workspace({ a: content }).call("parse_csv", { path: "a", ...args }));
  expect(table).toEqual({ columns: ["id", "price"], rows: [["007", "1,50"]], totalRows: 1 });
});

test.each([
  ["Prices,\nid,price\n1,2", "skip_lines"],
  ["Prices\nid;price\n1;2", "skip_lines"],
  ["a,b;c\n1,2;3", "Give the delimiter"],
  ['a,b\n1,"2\n3,4', "Quote Not Closed"],
  [Buffer.from("caf\xe9", "latin1"), "Give its encoding"],
])("parse_csv names what is wrong with %j", async (content, cause) => {
  expect(await workspace({ a: content }).call("parse_csv", { path: "a" })).toContain(cause);
});

test("parse_csv pages", async () => {
  const table = await workspace({ a: "n\n1\n2\n3" }).call("parse_csv", { path: "a", offset: 1, limit: 1 });
  expect(JSON.parse(table)).toEqual({ columns: ["n"], rows: [["2"]], totalRows: 3, nextOffset: 2 });
});
