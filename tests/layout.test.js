import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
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

test("imports point down that list", () => {
  const files = readdirSync(join(root, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"));
  const upward = files.flatMap((file) =>
    Array.from(read("src", file).matchAll(/(?:from |import\()"(\.[^"]+)"/g), ([, path]) =>
      join(dirname(file), path),
    )
      .filter((target) => order.indexOf(partOf(target)) < order.indexOf(partOf(file)))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});
