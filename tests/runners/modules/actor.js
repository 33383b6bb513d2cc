// Does whatever its `does` argument names.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const ACTS = {
  echo: ({ value }) => value,
  describe: (_args, context) => ({ pid: process.pid, env: process.env, flags: process.execArgv, context }),
  async nap({ value }) {
    await sleep(value);
    return process.pid;
  },
  chatter() {
    console.log("noise");
    return "quiet";
  },
  flood: ({ value }) => "x".repeat(value),
  fail({ value }) {
    throw Object.assign(new RangeError("No good."), value);
  },
  crash: () => process.exit(3),
  crashOnce({ value }) {
    if (existsSync(value)) return "recovered";
    writeFileSync(value, "");
    process.exit(3);
  },
  spin({ value }) {
    const helpers = [false, true].map((detached) =>
      spawn("/bin/sleep", ["60"], { detached, stdio: "ignore" }),
    );
    if (value) writeFileSync(value, JSON.stringify([process, ...helpers].map(({ pid }) => pid)));
    for (;;);
  },
  read: ({ value }) => readFileSync(value, "utf8"),
  write: ({ value }) => writeFileSync(value, "written"),
};

export default (args, context) => ACTS[args.does](args, context);
