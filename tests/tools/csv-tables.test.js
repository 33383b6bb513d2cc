import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { analyst, createCrew } from "callseal/crew";
import { scriptedModel } from "callseal/testing";
import { expect, test } from "vitest";
import { querySql } from "../../dist/internals/tools.js";
import { ask, openSeal } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { workspace } from "./support.js";

async function query(content, sql, options) {
  const workspaceRoot = scratchFolder();
  const path = join(workspaceRoot, "t.csv");
  writeFileSync(path, content);
  const args = { path, sql, params: [], csv: options && [options] };
  return JSON.parse(await querySql(args, { workspaceRoot, protectedPaths: [] }));
}
const column = (cells) => `k;v\n${cells.map((cell) => `a;${cell}\n`).join("")}`;

test("the analyst totals 20,000 rows", async () => {
  const cents = Array.from({ length: 20_000 }, (_, at) => (at * 7919) % 500_000);
  const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
  const lines = cents.map((each, at) => `${String(at).padStart(6, "0")},"${dollars.format(each / 100)}"`);
  const { root } = workspace({ "sales-2024.csv": `id,amount\r\n${lines.join("\r\n")}` });
  const sql = "SELECT count(*), round(sum(amount), 2), min(id) FROM sales_2024";
  const model = scriptedModel([
    { name: "query_sql", args: { path: "sales-2024.csv", sql } },
    (all) => all.at(-1).text,
  ]);
  const { results } = await createCrew({
    seal: openSeal({}),
    agents: { ada: analyst({ workspaceRoot: root, model }) },
    tasks: { total: { agent: "ada", description: "Total the sales." } },
  }).invoke(ask());
  expect(results.total).toContain(`[[20000,${cents.reduce((a, b) => a + b) / 100},"000000"]]`);
});

test.each([
  [
    ["１２．５", "3"],
    [12.5, 3],
  ],
  [
    ["1,234.50", "(12.00)", "-$3", "$-4", "($5)", "6-", "N/A", ""],
    [1234.5, -12, -3, -4, -5, -6, null, null],
  ],
  [
    ["1.234,50 €", "−2,5 €", "1.000"],
    [1234.5, -2.5, 1000],
  ],
  [
    ["1'234.5", "1 234", "12,34,567", ".5", "1.5E+3", "+2"],
    [1234.5, 1234, 1234567, 0.5, 1500, 2],
  ],
  [
    ["007", "12"],
    ["007", "12"],
  ],
  [["+4915112345678"], ["+4915112345678"]],
  [
    ["12E3", "14E2"],
    ["12E3", "14E2"],
  ],
  [
    ["9007199254740993", "1"],
    ["9007199254740993", 1],
  ],
  [["12345678901234567890123"], ["12345678901234567890123"]],
  [
    ["$1", "€2"],
    ["$1", "€2"],
  ],
  [
    ["01.02.2024", "10.0.0.1"],
    ["01.02.2024", "10.0.0.1"],
  ],
])("%j is read as %j", async (cells, values) => {
  expect((await query(column(cells), "SELECT v FROM t")).rows.flat()).toEqual(values);
});

test.each(["en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "sv-SE"])(
  "amounts written for %s come back",
  async (locale) => {
    let seed = 18;
    const amounts = Array.from({ length: 300 }, (_, at) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return ((1 + (seed % 10 ** (1 + (at % 9)))) / 100) * (at % 4 ? 1 : -1);
    });
    const { format } = new Intl.NumberFormat(locale, { style: "currency", currency: "EUR" });
    expect((await query(column(amounts.map(format)), "SELECT v FROM t")).rows.flat()).toEqual(amounts);
  },
);

test("an unclear decimal mark is asked for", async () => {
  const sum = (cells, options) => query(column(cells), "SELECT sum(v) FROM t", options);
  await expect(sum(["1.234"])).rejects.toThrow(/"v" has "1.234" in row 1.*Give decimal/);
  await expect(query('k,v\n"1,2",1.250\n', "SELECT sum(v) FROM t")).rejects.toThrow("Give decimal");
  await expect(sum(["1.5", "2,5"])).rejects.toThrow("Give decimal");
  await expect(sum(["1.5"], { decimal: "," })).rejects.toThrow("its decimal mark");
  expect((await sum(["1.234"], { decimal: "," })).rows).toEqual([[1234]]);
  expect((await query(column(["1.10"]), "SELECT v FROM t", { text_columns: ["v"] })).rows).toEqual([
    ["1.10"],
  ]);
});

test.each([
  ["k,v\na,1\nb,2\nTotal,3\n", 3, "was left out"],
  ["k,v\na,1\nb,2\nTotal,7\n", 10, "Row 3 may be a total"],
  ["k,v\na,1\nb,2\nAll regions,3\n", 6, "Row 3, the last, equals the sum"],
  ["k,v\na,1\nb,2\n,3\n", 6, "Row 3, the last, equals the sum"],
  ["k,v\na,1\nTotal North,1\nb,5\n", 7, "Row 2 may be a total"],
  ["k,v\na,1\nNorth Total,1\nb,5\n", 7, "Row 2 may be a total"],
  ['k,v\na,"1,200 MXN"\nb,"3,400 MXN"\n', 4, "a total would be wrong"],
  ['k,v\na,"MXN 1,200"\nb,MXN 5\n', 0, "a total would be wrong"],
  ["k,v\na,2M\nb,300k\n", 302, "a total would be wrong"],
  ['k,v\na,"1,200"\nb,05\n', 6, "a total would be wrong"],
  ["k;v\n1,2;1.250\n3,4;2.500\n", 3750, 'reads "1.250" with the decimal mark ","'],
  ["k,v\na,1\nk,v\nb,2\n", 3, "repeat the header"],
  ["k,v\na,1\nb,2\nc,tbd\n", 3, '"tbd" in row 3'],
])("%j totals %i, with a note", async (content, sum, note) => {
  const { rows, csvNotes } = await query(content, "SELECT sum(v) FROM t");
  expect([rows, csvNotes]).toEqual([[[sum]], [expect.stringContaining(note)]]);
});

test("a file with no header says so, and plain text needs no note", async () => {
  const { csvNotes } = await query("a,10.5\nb,2\nc,4\n", "SELECT count(*) FROM t");
  expect(csvNotes).toEqual([expect.stringContaining("may be data")]);
  const plain = "id,city,day,2024\n1,Bern,2024-01-02,5\n2,Rome,2024-01-03,7\n3,Oslo,2024-01-04,9\n";
  expect((await query(plain, "SELECT * FROM t")).csvNotes).toBeUndefined();
});

test("the notes of a wide file keep those on the columns in the query", async () => {
  const row = (cell, last) => `${Array.from({ length: 40 }, (_, at) => cell(at))},${last}\n`;
  const content = row((at) => `c${at}`, "amount") + row(() => "$1", 5) + row(() => "$2", "tbd");
  expect((await query(content, "SELECT sum(Amount) FROM t")).csvNotes.join()).toContain('"tbd"');
});

test("headers are only names, and a wrong name lists them", async () => {
  const content = 'a,A,,"x"" TEXT); --"\n1,2,3,4\n';
  expect((await query(content, "SELECT * FROM t")).columns).toEqual(["a", "A_2", "column_3", 'x" TEXT); --']);
  await expect(query(content, "SELECT * FROM other")).rejects.toThrow('t("a", "A_2"');
});

test("a secret cannot be respelt", async () => {
  const content = `k,v\na,ghp_${"aB3dE6gH9".repeat(4)}\n`;
  expect((await query(content, "SELECT upper(v) FROM t")).rows).toEqual([["[SECRET]"]]);
  await expect(query(content.padEnd(48), "SELECT * FROM t", { encoding: "utf-16le" })).rejects.toThrow(
    "not UTF-16LE",
  );
});

test("limits are named", async () => {
  const header = (width) => `${Array.from({ length: width }, (_, at) => `c${at}`)}\n`;
  await expect(query(header(2001), "SELECT 1")).rejects.toThrow("over 2000 columns");
  await expect(query(header(2000) + "1\n".repeat(5001), "SELECT 1")).rejects.toThrow("over 10000000 cells");
});

test("CSV files join a database, each with its own options, and leave nothing behind", async () => {
  const { root, call } = workspace({
    "sales.csv": Buffer.from("Bericht\nid;Größe\n007;1,5\n007;2\n", "latin1"),
    "people.tsv": "id\tcity\n007\tBern\n",
  });
  new Database(join(root, "shop.db"))
    .exec("CREATE TABLE people(id, name); INSERT INTO people VALUES ('007', 'Ada')")
    .close();
  const reply = await call("query_sql", {
    path: ["sales.csv", "shop.db", "people.tsv"],
    sql: "SELECT name, city, sum(Größe) FROM sales JOIN people USING (id) JOIN people_2 USING (id)",
    csv: [{ table: "sales", encoding: "windows-1252", skip_lines: 1 }],
  });
  expect(JSON.parse(reply).rows).toEqual([["Ada", "Bern", 3.5]]);
  expect(readdirSync(root)).toEqual(["people.tsv", "sales.csv", "shop.db"]);
});

test("the policy judges every path in the list", async () => {
  const outside = join(workspace({ "pay.csv": "v\n1\n" }).root, "pay.csv");
  const policy = {
    tools: { query_sql: { risk: "read", paths: ["path"], allow: { path: { glob: "open/**" } } } },
  };
  const { root, call } = workspace(
    { "open/a.csv": "v\n1\n", "open/notes": "a=b\n".repeat(200), "pay.csv": "v\n1\n" },
    { policy },
  );
  symlinkSync(outside, join(root, "open/link.csv"));
  const beside = (other) => call("query_sql", { path: ["open/a.csv", other], sql: "SELECT v FROM a" });
  expect(await beside("open/a.csv")).toContain("[[1]]");
  expect(await beside("pay.csv")).toMatch(/^ERROR/);
  expect(await beside("open/notes")).toContain("must end in .csv");
  for (const other of [outside, "open/link.csv"])
    expect(await beside(other)).toContain("outside the workspace");
  const args = { path: [join(root, "open/a.csv"), outside], sql: "SELECT 1", params: [] };
  await expect(querySql(args, { workspaceRoot: root })).rejects.toMatchObject({ code: "path_refused" });
});
