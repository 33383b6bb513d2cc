// An application in a scratch folder, with real copies of LangChain's packages and of callseal.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, onTestFinished } from "vitest";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const PACKAGES = ["langchain", "@langchain/core", "@langchain/langgraph", "@langchain/langgraph-checkpoint"];
const filter = (path) => !/\.(map|cjs|c?ts|md)$/.test(path);

/** Besides an installed `callseal`, it has `linked`, as `npm link` gives it, and `reloaded`, a further copy. */
export function scratchApp() {
  const scratch = mkdtempSync(join(tmpdir(), "callseal-app-"));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  const app = join(scratch, "app");
  const modules = join(app, "node_modules");
  symlinkSync(join(root, "node_modules"), join(scratch, "node_modules"));
  for (const name of PACKAGES) {
    cpSync(join(root, "node_modules", name), join(modules, name), { recursive: true, filter });
  }
  for (const name of ["callseal", "reloaded"]) {
    for (const part of ["dist", "package.json"]) {
      cpSync(join(root, part), join(modules, name, part), { recursive: true });
    }
  }
  symlinkSync(root, join(modules, "linked"));
  cpSync(new URL("app.js", import.meta.url), join(app, "app.mjs"));

  function change(file, edit) {
    const before = readFileSync(file, "utf8");
    const after = edit(before);
    if (after === before) return false;
    writeFileSync(file, after);
    onTestFinished(() => writeFileSync(file, before));
    return true;
  }

  return {
    /** Plays one of the scenes in app.js, and gives its result. */
    async play(scene, options = {}, env = {}) {
      const args = ["--expose-gc", "app.mjs", scene, JSON.stringify(options)];
      const settings = { cwd: app, env: { ...process.env, ...env } };
      return JSON.parse((await promisify(execFile)(process.execPath, args, settings)).stdout);
    },
    /** For one test, makes a graph's `streamEvents` throw. */
    dropEventStreaming() {
      const method = "streamEvents(input, options, streamOptions) {";
      const file = join(modules, "@langchain/langgraph/dist/pregel/index.js");
      if (!change(file, (text) => text.replace(method, `${method} throw new Error("Removed.");`)))
        throw new Error("LangGraph has no streamEvents to remove.");
    },
    /** For one test, makes LangChain a version that callseal has not seen, in which `name` is `renamed`. */
    release(name, renamed) {
      change(join(modules, "langchain/package.json"), (text) =>
        JSON.stringify({ ...JSON.parse(text), version: "1.999.0" }),
      );
      if (!name) return;
      const changed = PACKAGES.flatMap((each) =>
        readdirSync(join(modules, each, "dist"), { recursive: true })
          .filter((file) => file.endsWith(".js"))
          .filter((file) =>
            change(join(modules, each, "dist", file), (text) => text.replaceAll(name, renamed)),
          ),
      );
      if (changed.length === 0) throw new Error(`LangChain has no ${name} to rename.`);
    },
  };
}
