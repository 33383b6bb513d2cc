import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { describeWith, findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const NOTEBOOK = fileURLToPath(new URL("../../examples/notebook.ipynb", import.meta.url));
const deno = findProgram(["deno"]);
const nbconvert = findProgram(["jupyter-nbconvert"]);
const NEEDS = {
  path: deno && nbconvert,
  name: "deno and nbconvert",
  install: "micromamba install -c conda-forge deno nbconvert jupyter_client",
};

/** Gives the outputs of each code cell. */
async function execute() {
  const folder = scratchFolder();
  const kernel = join(folder, "kernels", "deno");
  mkdirSync(kernel, { recursive: true });
  const argv = [deno, "jupyter", "--kernel", "--conn", "{connection_file}"];
  writeFileSync(
    join(kernel, "kernel.json"),
    JSON.stringify({ argv, display_name: "Deno", language: "typescript" }),
  );
  const env = {
    ...process.env,
    JUPYTER_PATH: folder,
    JUPYTER_DATA_DIR: folder,
    DENO_DIR: join(folder, "deno"),
    DENO_NO_UPDATE_CHECK: "1",
  };
  const flags = ["--to", "notebook", "--execute", "--stdout"];
  const { stdout } = await promisify(execFile)(nbconvert, [...flags, NOTEBOOK], { env, timeout: 110_000 });
  return JSON.parse(stdout).cells.flatMap(({ outputs }) => (outputs ? [outputs] : []));
}

const printed = (outputs) => outputs.flatMap(({ text }) => text ?? []).join("");

function rowsOf(outputs) {
  const html = outputs.flatMap(({ data }) => data?.["text/html"] ?? []).join("");
  return [...html.matchAll(/<tr>(<td>.*?)<\/tr>/g)].map(([, row]) =>
    [...row.matchAll(/<td>(.*?)<\/td>/g)].map(([, value]) => value),
  );
}

describeWith(NEEDS, "the notebook", () => {
  test("tries a policy, pauses in one cell, resumes in the next and shows the trace", async () => {
    const [, decisions, pause, resume, trace] = await execute();

    expect(rowsOf(decisions).map(([amount, verdict]) => `${amount} ${verdict}`)).toEqual([
      "40 agent",
      "400 passkey",
      "9000 deny",
    ]);
    expect(printed(pause)).toMatch(/transfer waits for a passkey.*Transfers so far: 0/s);
    expect(printed(resume)).toBe("Sent 400 to ACC-1.\nTransfers so far: 1\n");
    expect(rowsOf(trace).map(([, kind]) => kind)).toEqual(
      expect.arrayContaining(["policy_decision", "approval_request", "approval_decision", "execution"]),
    );
  }, 120_000);
});
