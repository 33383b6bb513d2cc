import { readdirSync, readFileSync } from "node:fs";
import { dirname, extname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), "utf8");
const partOf = (path) => path.split(sep)[0].replace(/\.[jt]s$/, "");

const table = read("docs/architecture.md").split("| `src/` | Job |")[1].split("\n\n")[0];
const order = Array.from(table.matchAll(/`([\w-]+)(?:\/|\.ts)`/g), ([, part]) => part);

test("the architecture page lists every part of the source", () => {
  expect(order.toSorted()).toEqual(readdirSync(join(root, "src")).map(partOf).sort());
});

const entries = readdirSync(join(root, "src"), { recursive: true });
const imports = entries
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    Array.from(read("src", file).matchAll(/(?:from |import\()"(\.[^"]+)"/g), ([, path]) => ({
      file,
      target: join(dirname(file), path),
    })),
  );

test("imports point down that list", () => {
  const upward = imports.filter(
    ({ file, target }) => order.indexOf(partOf(target)) < order.indexOf(partOf(file)),
  );
  expect(upward).toEqual([]);
});

test("FortSignal's adapter is reached only where a client is picked and where the routes are mounted", () => {
  const users = imports
    .filter(({ target }) => partOf(target) === "fortsignal")
    .map(({ file }) => partOf(file));
  expect(new Set(users)).toEqual(new Set(["connect", "fortsignal", "server"]));
});

test("no folder is a flat list of more than fifteen files", () => {
  const folders = entries.filter((entry) => extname(entry) !== "").map((file) => dirname(file));
  const isLong = (folder) => folders.filter((other) => other === folder).length > 15;
  expect([...new Set(folders)].filter(isLong)).toEqual([]);
});

const sources = entries.filter((file) => /\.tsx?$/.test(file));

test("the gate imports nothing of LangChain's", () => {
  const imported = (file) => /from "@?langchain/.test(read("src", file));
  expect(sources.filter((file) => partOf(file) === "gate" && imported(file))).toEqual([]);
});

test("LangChain's private names stand in one file", () => {
  const privateName = /__pregel|\blc_(source|kwargs)|lg_tool_call|lc:child|_updateAsTuples|_getModelInstance/;
  const files = sources.filter((file) => privateName.test(read("src", file)));
  expect(files).toEqual([join("langchain", "internals.ts")]);
});

test("each promise names one file, which exists", () => {
  const rows = read("docs/security.md")
    .split("## Promises")[1]
    .split("\n## ")[0]
    .match(/^\| \*\*.*/gm);
  const files = rows.map((row) => row.match(/\| `src\/([^`]+)` \|$/)?.[1]);
  expect(files.filter((file) => !sources.includes(join(String(file))))).toEqual([]);
  expect(files.length).toBeGreaterThanOrEqual(8);
});
