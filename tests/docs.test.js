import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "./support/scratch.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const pages = ["README.md", ...readdirSync(join(root, "docs")).map((file) => `docs/${file}`)].filter((page) =>
  page.endsWith(".md"),
);

/** A folder in which `import "callseal"` and its peers resolve, as in a user's project. */
function project() {
  const folder = scratchFolder();
  const modules = join(folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(root, join(modules, "callseal"));
  for (const name of readdirSync(join(root, "node_modules"))) {
    symlinkSync(join(root, "node_modules", name), join(modules, name));
  }
  return folder;
}

describe.each(pages)("%s", (page) => {
  const text = readFileSync(join(root, page), "utf8");
  const samples = [...text.matchAll(/^```js\n(.*?)^```/gms)].map(([, code], index) => [index + 1, code]);

  test("links to files that exist", () => {
    const targets = [...text.matchAll(/\]\(([^):#]+)[)#]/g)].map(([, target]) => target);
    expect(targets.filter((target) => !existsSync(join(root, dirname(page), target)))).toEqual([]);
  });

  test.each(samples)("sample %i runs, and prints what its comments say", async (_number, code) => {
    const cwd = project();
    // A block with a name after its language is a file that the page's samples use.
    for (const [, name, content] of text.matchAll(/^```\w+ (\S+)\n(.*?)^```/gms)) {
      writeFileSync(join(cwd, name), content);
    }
    writeFileSync(join(cwd, "sample.mjs"), code);
    // Samples reuse thread ids, and a home remembers which threads have met untrusted content.
    const env = { ...process.env, CALLSEAL_HOME: join(scratchFolder(), "home") };
    const { stdout } = await promisify(execFile)(process.execPath, ["sample.mjs"], {
      cwd,
      env,
      timeout: 50_000,
    });
    const promised = [...code.matchAll(/^\s*console\.log\(.*\); \/\/ (.*)$/gm)].map(([, line]) => line);
    expect(promised.filter((line) => !stdout.includes(line))).toEqual([]);
  });
});
