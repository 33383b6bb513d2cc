import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { describeOnPostgres } from "../support/postgres.js";
import { describeWith, IS_OLD_NODE, NEW_NODE } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const POLICY = `tools:
  refund: { risk: write, trustedOutput: true, rules: [{ require: args.amount < 100 }] }
  terminal: { risk: write, trustedOutput: true, command: command, commands: { ls: agent, rm: deny } }
  wire: { risk: write, approval: passkey }
`;

/** Bundles the application, in a project without DeepSeek's package, into a folder with no packages at all. */
async function deploy(format) {
  const [project, folder] = [scratchFolder(), scratchFolder()];
  const [from, to] = [join(ROOT, "node_modules"), join(project, "node_modules")];
  mkdirSync(join(to, "@langchain"), { recursive: true });
  const langchain = readdirSync(join(from, "@langchain")).map((name) => `@langchain/${name}`);
  for (const name of [...readdirSync(from), ...langchain]) {
    if (!/^@langchain(\/deepseek)?$/.test(name)) symlinkSync(join(from, name), join(to, name));
  }
  for (const part of ["dist", "package.json"])
    cpSync(join(ROOT, part), join(to, "callseal", part), { recursive: true });
  cpSync(new URL("./app.js", import.meta.url), join(project, "app.js"));
  const outfile = join(folder, format === "esm" ? "app.mjs" : "app.cjs");
  const entryPoints = [join(project, "app.js")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format, logLevel: "error" });
  writeFileSync(join(folder, "policy.yaml"), POLICY);
  writeFileSync(join(folder, "empty.db"), "");
  return {
    install: () => symlinkSync(to, join(folder, "node_modules")),
    run: (node, database) =>
      spawnSync(node, [outfile, scratchFolder(), database], { cwd: folder, encoding: "utf8" }),
  };
}

function expectWorking({ status, stdout, stderr }, querySql) {
  expect(status, stderr).toBe(0);
  const found = JSON.parse(stdout);
  expect(found).toMatchObject({
    codes: ["ok", "condition_failed", "ok", "command_denied", querySql],
    page: ["text/css; charset=utf-8", "text/javascript; charset=utf-8"],
    service: 200,
    deepseek: expect.stringContaining("DeepSeek could not be reached"),
  });
  expect(stderr).not.toContain("Warning");
}

describeOnPostgres("an esbuild bundle", (newStore) => {
  describeWith(NEW_NODE, "with nothing installed beside it", () => {
    test.each(["esm", "cjs"])("works as %s, and logs what it cannot hold", async (format) => {
      const ran = (await deploy(format)).run(NEW_NODE.path, (await newStore()).database);
      expectWorking(ran, "runner_unavailable");
      expect(ran.stderr).toContain("which a bundle cannot hold");
    });
  });

  test("finds its programs and SQLite's addon once they are installed beside it", async () => {
    const { run, install } = await deploy("esm");
    const { database } = await newStore();
    if (IS_OLD_NODE) expect(run(process.execPath, database).stderr).toContain("Use the latest Node 24");
    install();
    expectWorking(run(process.execPath, database), "ok");
  });
});

test("an edge runtime is told that callseal needs Node", () => {
  const flags = ["--conditions=edge-light", "--input-type=module", "--eval", 'await import("callseal")'];
  const { stderr } = spawnSync(process.execPath, flags, { cwd: ROOT, encoding: "utf8" });
  expect(stderr).toContain("cannot run in an edge runtime");
});
