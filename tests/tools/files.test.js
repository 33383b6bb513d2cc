import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { safeJoin } from "callseal/tools";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { readCsv } from "../../dist/internals/csv.js";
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
  [Buffer.from("\uFEFFid\tprice\r\n007\t1,50", "utf16le"), {}],
  [Buffer.from("\uFEFFid;price\r\n007;1,50", "utf16le").swap16(), { encoding: "latin1" }],
  ['\nid, price,\n\n007 , "1,50" ,\n  \n', {}],
  ['id,price\n007, "1,50"', {}],
  ["```csv\nid;price\n007;1,50\n```\n", {}],
])("parse_csv reads %j", async (content, args) => {
  const table = JSON.parse(await workspace({ a: content }).call("parse_csv", { path: "a", ...args }));
  expect(table).toEqual({ columns: ["id", "price"], rows: [["007", "1,50"]], totalRows: 1 });
});

test.each([
  ["Prices,\nid,price\n1,2", "skip_lines"],
  ["Prices\nid;price\n1;2", "skip_lines"],
  ["a,b\n1,\0", "NUL character"],
  ["a,b;c\n1,2;3", "Give the delimiter"],
  ['a,b\n1,"one\ntwo', "Line 2 opens a quote"],
  ['a,b\n1,"Smith, Jo\n3,4', "Line 2 opens a quote"],
  ["a,b\n1,2\n3,4\n5,Smith, Jo", "Line 4 has 3 values"],
  ["Account:;DE12 3456;;\nDate;Text;Sum;Left\n1.2.;Rent;-5,00;7,00", "give skip_lines: 1."],
  ["Account:;DE12;;\nPeriod:;May;;\n;;;\nDate;Text;Sum;Left\n1.2.;Rent;-5,00;7,00", "give skip_lines: 3."],
  ["Account:;DE12\nDate;Sum\n1.2.;5", "give skip_lines: 1."],
  ["Account;DE12\n\nDate;Sum\n1.2.;5", "give skip_lines: 2."],
  ["Sales,,By Ann\nitem,unit,sum\nTea,box,5", "give skip_lines: 1."],
  ["Sales, March, final\nitem,sum\nTea,5", "give skip_lines: 1."],
  ["Sales, March\nAll, final\nid;price\n1;2,5\n2;3,5", "give skip_lines: 2."],
  ["Team,Blue,\nname,city,role\nAnn,Rome,cook", "give skip_lines: 1."],
  [Buffer.from("caf\xe9", "latin1"), "Give its encoding"],
])("parse_csv names what is wrong with %j", async (content, cause) => {
  expect(await workspace({ a: content }).call("parse_csv", { path: "a" })).toContain(cause);
});

test("parse_csv pages", async () => {
  const table = await workspace({ a: "n\n1\n2\n3" }).call("parse_csv", { path: "a", offset: 1, limit: 1 });
  expect(JSON.parse(table)).toEqual({ columns: ["n"], rows: [["2"]], totalRows: 3, nextOffset: 2 });
});

const tableOf = async (text, more) => {
  const { columns, rows } = await readCsv(text, { skipLines: 0, offset: 0, limit: 99, ...more });
  return [columns, ...rows].map((row) => row.join("|"));
};

test.each([
  ["name, city, age\nAnn, Rome\nBob\nCy, Oslo, 4,", ["name|city|age", "Ann|Rome|", "Bob||", "Cy|Oslo|4"]],
  ['a,b\n5" disk,1\n"Big" Joe,2', ["a|b", '5" disk|1', '"Big" Joe|2']],
  ['a,b\n1,"one\n2,"two\n3,"x,y"', ["a|b", '1|"one', '2|"two', "3|x,y"]],
  ["a,b\n1,  indented\n2,x\n3,y ", ["a|b", "1|  indented", "2|x", "3|y "]],
  ['id;text\n1;"a, b\nc, d\ne, f"', ["id|text", "1|a, b\nc, d\ne, f"]],
  [",2023,2024\nTea,1,2\nRum,3,4", ["|2023|2024", "Tea|1|2", "Rum|3|4"]],
  ["item,2023\nTea,none\nRum,3", ["item|2023", "Tea|none", "Rum|3"], { forceHeader: true }],
  ["id,name,\n1,a,\n2,b,late\n3,c,", ["id|name|", "1|a|", "2|b|late", "3|c|"]],
  ["Name:,Age:\nAnn,3\nBob,4", ["Name:|Age:", "Ann|3", "Bob|4"]],
  ["name,age\n\nAnn,unknown\n\nBob,4", ["name|age", "Ann|unknown", "Bob|4"]],
  ["Sum:,All\n1,2,3", ["Sum:|All|", "1|2|3"], { forceHeader: true }],
])("a table that was typed as %j is read", async (text, expected, more) => {
  expect(await tableOf(text, more)).toEqual(expected);
});

test.each([
  '| name | qty |\n|---|---:|\n| "fig", a\\|b | 1 |\n',
  '```md\r\nname | qty\r\n:-- | ---\r\n"fig", a\\|b | 1\r\n```',
])("the Markdown table %j has no empty column and no row of dashes", async (text) => {
  expect(await readCsv(text, { skipLines: 0, offset: 0, limit: 9 })).toEqual({
    columns: ["name", "qty"],
    rows: [['"fig", a|b', "1"]],
    totalRows: 1,
  });
});

test("a comment as wide as the table is not taken for its header", async () => {
  const read = (text) => readCsv(text, { skipLines: 0, offset: 0, limit: 9 });
  await expect(read("# exported in May, by ops\nname,qty\nfig,1\n")).rejects.toThrow("skip_lines: 1");
  expect((await read("# name,qty\nfig,1\npear,2\n")).columns).toEqual(["# name", "qty"]);
});

test("any table that a program wrote comes back cell for cell", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab1é ,;\t|"\r\n'), maxLength: 6 });
  const rows = fc.array(fc.tuple(fc.nat().map(String), cell, cell), { maxLength: 6 });
  const written = fc.asyncProperty(rows, fc.constantFrom(...",;\t|"), async (body, delimiter) => {
    const quoted = (text) =>
      /["\r\n]|^\s|\s$/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
    const text = [["id", "x", "y"], ...body].map((row) => row.map(quoted).join(delimiter)).join("\r\n");
    expect((await readCsv(text, { skipLines: 0, offset: 0, limit: 9 })).rows).toEqual(body);
  });
  await fc.assert(written, { seed: 1, numRuns: 500 });
});

test.each([
  ["utf-16le, marked", (text) => Buffer.from(`\uFEFF${text}`, "utf16le"), undefined],
  ["utf-16be, marked", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(), undefined],
  ["utf-16le", (text) => Buffer.from(text, "utf16le"), "utf-16le"],
  ["windows-1252", (text) => Buffer.from(text.replaceAll("€", "\x80"), "latin1"), "windows-1252"],
  ["utf-8, though told otherwise", (text) => Buffer.from(text), "windows-1252"],
])("a file in %s is read, and edited in place", async (_, bytesOf, encoding) => {
  const { call, root } = workspace({ a: bytesOf("café\r\n5 €\r\n") });
  const file = { path: "a", ...(encoding && { encoding }) };
  expect(await call("read_file", file)).toBe("café\r\n5 €\r\n");
  await call("edit_file", { ...file, old_string: "5 €", new_string: "6 €\nthé" });
  expect(fs.readFileSync(join(root, "a"))).toEqual(bytesOf("café\r\n6 €\r\nthé\r\n"));
});

test("an edit that the encoding cannot hold changes nothing", async () => {
  const files = { latin: Buffer.from("a caf\xe9", "latin1"), japanese: Buffer.from([0x61, 0x93, 0xfa]) };
  const { call, root } = workspace(files);
  const edit = (path, encoding, new_string) =>
    call("edit_file", { path, encoding, old_string: "a caf", new_string });
  expect(await edit("latin", "latin1", "日")).toContain("cannot be written in WINDOWS-1252");
  expect(await edit("japanese", "shift_jis", "b")).toContain("cannot be written in SHIFT_JIS");
  expect(await edit("latin", "ansi", "b")).toContain("no encoding of that name");
  expect(await call("read_file", { path: "japanese", encoding: "shift_jis" })).toBe("a日");
  expect(await call("read_file", { path: "latin" })).toContain("Give its encoding");
  for (const [name, bytes] of Object.entries(files)) expect(fs.readFileSync(join(root, name))).toEqual(bytes);
});

test.each(["read_file", "parse_csv"])(
  "%s masks a key in UTF-16, and cannot garble one past the mask",
  async (name) => {
    const line = `GITHUB_TOKEN=ghp_${"aB3dE6gH9".repeat(4)}\n`;
    const { call } = workspace({ wide: Buffer.from(`\uFEFF${line}`, "utf16le"), plain: line });
    expect(await call(name, { path: "wide" })).toContain("<CREDENTIAL:");
    expect(line.length % 2).toBe(0);
    expect(await call(name, { path: "plain", encoding: "utf-16le" })).toContain("not UTF-16LE");
  },
);

test("a mask that was read from a UTF-16 file goes back into it as its value", async () => {
  const bytesOf = (name) => Buffer.from(`\uFEFF${name}=ghp_${"aB3dE6gH9".repeat(4)}`, "utf16le");
  const { call, root } = workspace({ a: bytesOf("OLD_TOKEN") });
  const line = await call("read_file", { path: "a" }, "one thread");
  const edit = { path: "a", old_string: line, new_string: line.replace("OLD", "NEW") };
  const reply = await call("edit_file", edit, "one thread");
  expect([line, reply]).toEqual([expect.stringContaining("<CREDENTIAL:"), "Replaced the passage."]);
  expect(fs.readFileSync(join(root, "a"))).toEqual(bytesOf("NEW_TOKEN"));
});
