import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { CLI } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

export const call = (name, args) => ({ calls: [{ name, args }] });
export const threadIn = (output) => /thread (\w+)/.exec(output)[1];

/** A folder, a home and a model that plays `turns`. `run` gives the agent's status and output. */
export async function project(turns, files = {}) {
  const [folder, home] = [scratchFolder(), scratchFolder()];
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const model = await deepseekStandIn(turns);
  onTestFinished(model.close);
  const env = {
    PATH: process.env.PATH,
    NODE_OPTIONS: process.env.NODE_OPTIONS,
    LANG: "C.UTF-8",
    CALLSEAL_HOME: home,
    CALLSEAL_MODEL: "deepseek:deepseek-flash",
    DEEPSEEK_BASE_URL: model.baseURL,
    DEEPSEEK_API_KEY: model.apiKey,
  };
  const run = (args, more = {}, cwd = folder) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
      const child = execFile(
        process.execPath,
        [CLI, "agent", ...args],
        { cwd, env: { ...env, ...more } },
        done,
      );
      child.stdin.end();
      endWithTest(child);
    });
  return { folder, home, model, env, run };
}
