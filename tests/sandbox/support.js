import { fork } from "node:child_process";
import { once } from "node:events";
import { createSandbox } from "callseal/sandbox";
import { onTestFinished } from "vitest";
import { endWithTest, findProgram } from "../support/programs.js";

export const BUBBLEWRAP = {
  path: findProgram(["bwrap"]),
  name: "bubblewrap",
  install: "sudo apt install bubblewrap",
};

export function openSandbox(options) {
  const sandbox = createSandbox(options);
  onTestFinished(() => sandbox.close());
  return sandbox;
}

/** A sandbox held by another process, which becomes the user `uid` when one is given. */
export function sandboxInChild(options, { uid, env } = {}) {
  const child = fork(new URL("child.js", import.meta.url), [JSON.stringify({ options, uid })], {
    env: { ...process.env, ...env },
    execArgv: [],
  });
  endWithTest(child);
  async function ask(message) {
    child.send(message);
    const [{ result, error }] = await once(child, "message");
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }
  return {
    child,
    exec(command, { signal, ...execOptions } = {}) {
      signal?.addEventListener("abort", () => child.send({ abort: signal.reason.message }));
      return ask({ command, execOptions });
    },
    close: () => ask({ close: true }),
  };
}
