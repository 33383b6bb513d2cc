import assert from "node:assert/strict";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { AIMessage } from "@langchain/core/messages";
import { createSeal } from "callseal";
import { z } from "zod";
import { commandTool } from "../../dist/internals/tools.js";
import { PODMAN, startPodman } from "../support/podman.js";
import { watchLeaks } from "./leaks.js";
import { codeOf } from "./payer.js";
import { runProgram } from "./support.js";

const LANES = 4;
const NOBODY = 65534;
/** As a time to sleep for, it marks the processes of this run's commands. */
const MARK = `86400.${process.pid}`;

/** Commands that leave a process behind, and one in four that runs until its timeout, in both kinds of jail. */
export async function loadJails({ jailed }, store) {
  assert(PODMAN.path, `This part needs ${PODMAN.name}: ${PODMAN.install}`);
  const podman = startPodman();
  const workspaceRoot = mkdtempSync(join(tmpdir(), "callseal-soak-workspace-"));
  process.once("exit", () => {
    podman.stop();
    rmSync(workspaceRoot, { recursive: true });
  });
  process.env.CALLSEAL_CONTAINER_ENGINE = podman.engine;
  const checkLeaks = await watchLeaks([MARK, workspaceRoot, dirname(podman.engine)]);

  const seal = createSeal({ ...store, policy: {} });
  async function commandsIn(where) {
    const shell = (name, timeoutMs, command) =>
      commandTool({
        name,
        description: "Runs.",
        schema: z.object({}),
        policy: { risk: "code_exec", trustedOutput: true, afterUntrusted: "allow", timeoutMs, ...where },
        workspaceRoot,
        toCommand: () => ({ command: `setsid sleep ${MARK} >/dev/null 2>&1 & ${command}` }),
      });
    const ends = shell("ends", 60_000, "echo ended");
    let made = 0;
    async function lane() {
      while (made < jailed) {
        const id = `${where.runner}-${++made}`;
        // Each that hangs has a name of its own, since a tool that keeps timing out is given a rest.
        const tool = made % 4 > 0 ? ends : shell(id, 1000, `sleep ${MARK}`);
        const { name } = tool;
        const message = new AIMessage({ content: "", tool_calls: [{ name, id, args: {} }] });
        const [reply] = await seal.toolNode([tool])([message], { configurable: { thread_id: id } });
        assert.match(
          `${codeOf(reply)} ${reply.content}`,
          name === "ends" ? /^ok .*ended/s : /^outcome_unknown/,
        );
      }
    }
    await Promise.all(Array.from({ length: LANES }, lane));
  }
  await commandsIn({ runner: "sandbox" });
  // A container never runs as root.
  chownSync(workspaceRoot, NOBODY, NOBODY);
  await commandsIn({ runner: "container", image: podman.image });
  await seal.close();
  assert.equal(
    (await runProgram(podman.engine, ["ps", "--all", "--quiet"])).stdout,
    "",
    "A container is left.",
  );
  await checkLeaks();
  return `${jailed} commands in each`;
}
