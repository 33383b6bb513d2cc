import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { plant } from "../support/jail-suite.js";
import { describeWith } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { BUBBLEWRAP } from "./support.js";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs with stand-ins for the container engines, and for whatever else is given. */
function doctor(home, programs = {}) {
  const bin = scratchFolder();
  for (const [name, script] of Object.entries({ docker: "exit 1", podman: "echo podman 9", ...programs })) {
    chmodSync(plant(join(bin, name), `#!/bin/sh\n${script}\n`), 0o755);
  }
  const env = { ...process.env, PATH: bin };
  return spawnSync(process.execPath, [MAIN, "doctor", "--home", home], { env, encoding: "utf8" });
}

describeWith(BUBBLEWRAP, "callseal doctor", () => {
  test("says what works", () => {
    const { status, stdout } = doctor(scratchFolder());
    expect(stdout).toMatch(
      /^ok +Node.*\nok +home.*\nok +SQLite.*\nok +bubblewrap +ran.*\n.*\nno +Docker.*\nok +Podman +podman 9/,
    );
    expect(status).toBe(0);
  });

  test("tells an installed bubblewrap from a working one, and fails on a home that is open to others", () => {
    const home = scratchFolder();
    chmodSync(home, 0o755);
    const { status, stdout } = doctor(home, { bwrap: "echo no namespaces >&2; exit 1" });
    expect(stdout).toMatch(
      /no +home.*chmod 700.*\n.*\nno +bubblewrap.*no namespaces.*AppArmor.*seccomp=unconfined.*systempaths=unconfined/,
    );
    expect(status).toBe(1);
  });
});
