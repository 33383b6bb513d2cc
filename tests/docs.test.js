import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "./support/scratch.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const pages = ["README.md", ...readdirSync(join(root, "docs")).map((file) => `docs/${file}`)].filter((page) =>
  page.endsWith(".md"),
);
const BLOCK = /^```(\w+)(?: (\S+))?\n(.*?)^```/gms;

/** The names that a TypeScript fragment may use without making them. */
const GIVEN = `
declare const model: import("@langchain/core/language_models/chat_models").BaseChatModel;
declare const tools: import("@langchain/core/tools").StructuredTool[];
declare const policy: import("callseal").Policy;
`;

const read = (page) => readFileSync(join(root, page), "utf8");
const node = (args, options) => promisify(execFile)(process.execPath, args, { timeout: 50_000, ...options });
const proseOf = (page) => read(page).replace(BLOCK, "");
const blocksOf = (page) =>
  [...read(page).matchAll(BLOCK)].map(([, language, name, code]) => ({ language, name, code }));
const codeIn = (page, wanted) =>
  blocksOf(page)
    .filter(({ language }) => language === wanted)
    .map(({ code }) => code);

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

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(root, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

const helpTexts = new Map();

async function helpOf(command) {
  const key = command.join(" ");
  if (!helpTexts.has(key)) helpTexts.set(key, node([join(root, "dist/cli/main.js"), ...command, "--help"]));
  return (await helpTexts.get(key)).stdout;
}

/** The commands and flags in `line` that the CLI's help does not list. An upper-case word is a placeholder. */
async function unknownWords(line) {
  const words = line.split(/ (?:--|#) /)[0].match(/\S+/g);
  const command = [];
  let help = await helpOf(command);
  for (const word of words) {
    // Commands follow the options, under one heading or several.
    const subcommands = /^Usage:.*\[command\]/.test(help) && help.split("\nOptions:")[1];
    if (!subcommands || !/^[a-z]/.test(word)) break;
    if (!subcommands.includes(`\n  ${word} `)) return [word];
    command.push(word);
    help = await helpOf(command);
  }
  const flags = [...help.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
  return words.filter((word) => word.startsWith("--") && !flags.includes(word));
}

describe.each(pages)("%s", (page) => {
  test("links to files and headings that exist", () => {
    const links = [...proseOf(page).matchAll(/(?:\]\(|src=")([^):"]+)[)"]/g)].map(([, link]) => link);
    expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  });

  test("names real commands and flags", async () => {
    const spans = [...proseOf(page).matchAll(/`([^`]+)`/g)].map(([, span]) => span);
    const lines = [...codeIn(page, "sh"), ...spans].join("\n");
    for (const [, line] of lines.matchAll(/^(?:npx )?callseal (.+)$/gm)) {
      expect(await unknownWords(line), line).toEqual([]);
    }
  });

  const samples = codeIn(page, "js").map((code, index) => [index + 1, code]);

  test.each(samples)("sample %i runs, and prints what its comments say", async (_number, code) => {
    const cwd = project();
    // A block with a name after its language is a file that the page's samples use.
    for (const block of blocksOf(page)) if (block.name) writeFileSync(join(cwd, block.name), block.code);
    writeFileSync(join(cwd, "sample.mjs"), code);
    // Samples reuse thread ids, and a home remembers which threads have met untrusted content.
    const env = { ...process.env, CALLSEAL_HOME: join(scratchFolder(), "home") };
    const { stdout } = await node(["sample.mjs"], { cwd, env });
    const promised = [...code.matchAll(/^\s*console\.log\(.*\); \/\/ (.*)$/gm)].map(([, line]) => line);
    expect(promised.filter((line) => !stdout.includes(line))).toEqual([]);
  });
});

test("the TypeScript samples type-check against the built package", async () => {
  const cwd = project();
  for (const page of pages) {
    for (const [index, code] of codeIn(page, "ts").entries()) {
      writeFileSync(join(cwd, `${basename(page, ".md")}-${index + 1}.ts`), code);
    }
  }
  writeFileSync(join(cwd, "given.d.ts"), GIVEN);
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
  const compilerOptions = {
    module: "nodenext",
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    types: ["node"],
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const errors = await node([join(root, "node_modules/typescript/bin/tsc")], { cwd }).then(
    () => "",
    (error) => error.stdout || error.message,
  );
  expect(errors).toBe("");
});
