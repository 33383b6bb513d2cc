// The process that holds sandbox-runtime and its proxy for one command.
import { spawn } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  SandboxManager,
  type SandboxRuntimeConfig,
  SandboxRuntimeConfigSchema,
} from "@anthropic-ai/sandbox-runtime";
import { messageOf } from "../../errors.js";
import { BASH, exitCodeOf } from "./shell.js";

const PARENT_CHECK_MS = 100;

export interface HostOrder {
  config: SandboxRuntimeConfig;
  script: string;
  scratch: string;
  parent: number;
}

async function host({ config, script, scratch, parent }: HostOrder): Promise<number> {
  setInterval(() => {
    if (process.ppid === parent) return;
    try {
      rmSync(scratch, { recursive: true, force: true });
    } finally {
      process.kill(0, "SIGKILL");
    }
  }, PARENT_CHECK_MS);
  // The library leaves placeholder files in its working folder, and sockets in its temporary one.
  for (const name of ["host", "tmp"]) mkdirSync(join(scratch, name));
  process.env.TMPDIR = join(scratch, "host");
  process.chdir(process.env.TMPDIR);
  // With no ask callback, a host that is not listed is refused.
  await SandboxManager.initialize(SandboxRuntimeConfigSchema.parse(config));
  const child = spawn(await SandboxManager.wrapWithSandbox(script, BASH), {
    shell: true,
    stdio: [0, 1, 2, 3],
  });
  return new Promise((resolve, reject) => {
    child.once("error", reject);
    child.once("exit", (code, signal) => resolve(exitCodeOf(code, signal)));
  });
}

const exitCode = await host(JSON.parse(process.argv[2] ?? "")).catch((error: unknown) => {
  process.stderr.write(messageOf(error));
  return 1;
});
await SandboxManager.reset();
process.exit(exitCode);
