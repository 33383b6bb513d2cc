import { readdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { querySql } from "../../dist/internals/tools.js";
import { workspace } from "./support.js";

const ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

function shop({ journal = "delete", ...options } = {}) {
  const { root, call } = workspace({}, options);
  const setUp = `PRAGMA journal_mode = ${journal}; CREATE TABLE t(id, name); INSERT INTO t VALUES (9007199254740993, 'a')`;
  new Database(join(root, "shop.db")).exec(setUp).close();
  return { root, query: (sql, params) => call("query_sql", { path: "shop.db", sql, params }) };
}

test.each(["delete", "wal"])("query_sql keeps big integers and bounds rows (%s)", async (journal) => {
  const { query } = shop({ journal });
  const found = await query("-- one row\nSELECT * FROM t WHERE name = ?", ["a"]);
  expect(found).toBe('{"columns":["id","name"],"rows":[["9007199254740993","a"]]}');
  const { rows, note } = JSON.parse(await query(`${ENDLESS} SELECT i FROM n`));
  expect([rows.length, note]).toEqual([1000, expect.stringContaining("More rows")]);
});

test("query_sql only selects", async () => {
  const { query, root } = shop();
  const copy = join(root, "copy.db");
  const deleting = "WITH x AS (SELECT 1) DELETE FROM t RETURNING id";
  for (const sql of [`VACUUM INTO '${copy}'`, `ATTACH '${copy}' AS c`, "PRAGMA user_version", deleting]) {
    expect(await query(sql)).toContain("Only a SELECT");
  }
  expect(readdirSync(root)).toEqual(["shop.db"]);
});

test("an endless query is stopped", async () => {
  const { query } = shop({
    policy: { tools: { query_sql: { risk: "read", paths: ["path"], timeoutMs: 1000 } } },
  });
  expect(await query(`${ENDLESS} SELECT count(*) FROM n`)).toMatch(/^ERROR.*(time|1000)/is);
});

test.each([
  ["execute", { command: "cat in > out; echo $((6*7))" }],
  ["run_python", { code: "open('out', 'w').write(open(\"in\").read())\nprint(6*7)" }],
  ["run_javascript", { code: "import fs from 'node:fs'; fs.copyFileSync('in', \"out\"); console.log(6*7)" }],
])("%s works in the workspace", async (name, args) => {
  const { call, read } = workspace({ in: "seal" });
  expect(await call(name, args)).toContain("42");
  expect(read("out")).toBe("seal");
});

test("query_sql refuses a protected path itself", async () => {
  const { root } = shop();
  const path = join(root, "shop.db");
  const context = { workspaceRoot: root, protectedPaths: [path] };
  await expect(querySql({ path, sql: "SELECT 1", params: [] }, context)).rejects.toMatchObject({
    code: "path_refused",
  });
});

test("commands rules govern execute", async () => {
  const execute = { risk: "code_exec", command: "command", commands: { echo: "agent", "*": "deny" } };
  const { call, root } = workspace({}, { policy: { tools: { execute } } });
  expect(await call("execute", { command: "[[ a ]] && echo {1..3}" })).toContain("1 2 3");
  expect(await call("execute", { command: "echo $(touch made)" })).toMatch(/^ERROR.*denied/s);
  expect(readdirSync(root)).toEqual([]);
});

test("execute is judged under the default policy", async () => {
  const { call, root } = workspace();
  expect(await call("execute", { command: `touch made #${"-".repeat(100_000)}` })).toMatch(/^ERROR.*100000/s);
  expect(readdirSync(root)).toEqual([]);
});
