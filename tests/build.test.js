import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { deepseekModel } from "callseal/deepseek";
import { expect, test } from "vitest";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (file) => readFileSync(join(root, file), "utf8");
const filesIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file));

test("each module is built into one file, so its state exists once", () => {
  const built = filesIn("dist", ".js.map").flatMap((map) =>
    JSON.parse(read(map)).sources.map((source) => join(dirname(map), source)),
  );
  expect(built).toContain(join("src", "errors.ts"));
  expect(built.filter((source, index) => built.indexOf(source) !== index)).toEqual([]);
});

test("each file that the source asks for is built, and none is found from a module's own URL", () => {
  const source = filesIn("src", ".ts").map(read).join("\n");
  const wanted = Array.from(source.matchAll(/builtFile\("([^"]+)"/g), ([, file]) => join("dist", file));
  expect(wanted).not.toEqual([]);
  expect(filesIn("dist", ".js")).toEqual(expect.arrayContaining(wanted));
  expect(source.match(/^(?! \*).*["`], import\.meta\.url.*/gm)).toBeNull();
});

test("a stack trace names the source file", () => {
  const code = 'import { canonicalJson } from "callseal/verify"; canonicalJson(NaN);';
  const flags = ["--enable-source-maps", "--input-type=module", "--eval", code];
  const { stderr } = spawnSync(process.execPath, flags, { cwd: root, encoding: "utf8" });
  expect(stderr).toMatch(/src.verify.canonical\.ts:\d+/);
});

test("the model's runs keep their name", () => {
  expect(deepseekModel({ apiKey: "unused" }).getName()).toBe("DeepseekModel");
});
