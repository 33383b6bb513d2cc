import { close, closeSync, existsSync, openSync, readSync, realpathSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { capture, KILLED } from "../capture.js";
import { type Backend, type Started, startDirectly, unavailable, whenEnded } from "./backend.js";
import { withSettingsLinked } from "./conversations/etc.js";
import { networkVariables, startBridge } from "./conversations/network.js";
import { CAN_LAUNCH, Launcher, STATUS_FD, TAKE_OUTPUT } from "./launcher.js";
import type { Layout, Mount } from "./layout.js";
import type { Settings } from "./options.js";
import { findProgram } from "./paths.js";
import { AWAIT_COMMAND, BASH, SHELL, setLimits } from "./shell.js";
import { systemSettings } from "./toolchains/settings.js";
import { childrenOf, orNothing } from "./watchdog.js";

const INSTALL = "Install it with: sudo apt install bubblewrap (Fedora: sudo dnf install bubblewrap)";
const MAX_STATUS_BYTES = 4000;
/** A killed process that takes longer than this to go is stuck in the kernel, and runs no more code. */
const MAX_DYING_MS = 1000;
const REQUIREMENTS =
  "bubblewrap must be 0.8 or later, and needs user namespaces. Ubuntu 24.04 and later allow them through an AppArmor profile for bwrap; " +
  "in Docker, start the container with both --security-opt seccomp=unconfined and --security-opt systempaths=unconfined.";
const ONE_BYTE = Buffer.alloc(1);
const FRESH_TMP: Mount = { access: "empty", path: "/tmp" };

/** As /bin and /lib usually are. A link is much quicker to set up than a mount. */
function isLinkIntoUsr(path: string): boolean {
  return dirname(path) === "/" && realpathSync.native(path) === `/usr${path}`;
}

function mountArguments({ access, path, source = path }: Mount, size: string): string[] {
  switch (access) {
    case "read":
      return isLinkIntoUsr(source) ? ["--symlink", `usr${path}`, path] : ["--ro-bind", source, path];
    case "write":
      return ["--bind", source, path];
    case "empty":
      return ["--size", size, "--tmpfs", path];
    case "hideFile":
      // Bound without device access, so opening it fails.
      return ["--ro-bind", "/dev/null", path];
    case "hideFolder":
      return ["--tmpfs", path, "--remount-ro", path];
  }
}

/** Finds bubblewrap. The result gives it and its arguments, up to the command that it confines. */
export function confinement(settings: Settings, layout: Layout): (mounts: Mount[]) => string[] {
  if (process.platform !== "linux") {
    throw unavailable("bubblewrap runs on Linux only", "On Windows, use WSL 2.");
  }
  const program = findProgram("bwrap", layout.workspace);
  if (program === undefined) throw unavailable("bubblewrap is not installed", INSTALL);
  if (!existsSync(BASH)) throw unavailable("bash is not installed", "Install it with your package manager.");
  const size = String(settings.memoryMb * 2 ** 20);
  const variables = Object.entries({
    ...layout.environment,
    ...networkVariables(settings),
    HOME: "/tmp",
    // A repository's folder may lie above the workspace, which is a mount of its own.
    GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  }).flatMap((pair) => ["--setenv", ...pair]);
  const system = systemSettings();
  return (all) => {
    const [links, mounts] = withSettingsLinked(all, system);
    return [
      [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "sandbox"],
      // In a user namespace of its own, a command could mount memory that no limit counts.
      ["--unshare-user", "--disable-userns"],
      ["--clearenv", ...variables],
      links,
      ...[FRESH_TMP, ...mounts].map((mount) => mountArguments(mount, size)),
      ["--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm"],
      ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"],
      ["--chdir", layout.workspace ?? "/tmp"],
    ].flat();
  };
}

/**
 * The kernel unmounts a sandbox before it closes the last process's pipes, so the result would wait for that.
 * An open namespace puts it off until a thread closes the descriptor.
 */
function unmountAfter(ended: Promise<unknown>, init: string): void {
  const fd = orNothing(() => openSync(`/proc/${init}/ns/mnt`, "r"), undefined);
  if (fd !== undefined) void ended.then(() => setImmediate(close, fd, () => {}));
}

/** `children` is an open list of a process's children, which no later process with the same id can take over. */
async function untilChildless(children: number): Promise<void> {
  const hasAny = (): boolean => orNothing(() => readSync(children, ONE_BYTE, 0, 1, 0), 0) > 0;
  for (let waited = 0; waited < MAX_DYING_MS && hasAny(); waited++) await sleep(1);
  setImmediate(closeSync, children);
}

/**
 * The kernel kills what a command left running only after the shell and the sandbox's init process have ended.
 * So the exit code also waits until init has no children, or one of them could write after the checks that follow.
 */
function endingWhole(started: Started): Started {
  let children: number | undefined;
  const exitCode = started.exitCode.then(async (code) => {
    // Bubblewrap and init hold `complaints` open until they end.
    await (children === undefined ? whenEnded([started.complaints]) : untilChildless(children));
    return code;
  });
  started.stdout.once("data", () => {
    // Any earlier children of bubblewrap carry its streams.
    const init = childrenOf(started.group).at(-1);
    if (init === undefined) return;
    children = orNothing(() => openSync(`/proc/${init}/task/${init}/children`, "r"), undefined);
    unmountAfter(exitCode, init);
  });
  return { ...started, exitCode };
}

/** The shell's exit code, which bubblewrap reports some time before it has itself ended. */
function reportedCode(status: Socket): Promise<number> {
  return new Promise((resolve) => {
    const report = capture(status, MAX_STATUS_BYTES);
    status.on("data", () => {
      const code = /"exit-code": *(\d+)\D/.exec(report().text)?.[1];
      if (code) resolve(Number(code));
    });
    // A bubblewrap that is killed reports nothing.
    void whenEnded([status]).then(() => resolve(KILLED));
  });
}

export function bubblewrap(settings: Settings, layout: Layout): Backend {
  // Not --new-session: that takes the sandbox's first process out of the group that is killed.
  const ownSession = ["/usr/bin/setsid"].filter(existsSync);
  const setUp = `${startBridge(settings)}${setLimits(settings)}`;
  const lines = CAN_LAUNCH ? [setUp, TAKE_OUTPUT, AWAIT_COMMAND] : [setUp, AWAIT_COMMAND];
  const waiter = [...ownSession, ...SHELL, lines.join("; ")];
  const confine = confinement(settings, layout);
  if (!CAN_LAUNCH) {
    // No spares: with no launcher, nothing would end one that was still being set up at exit.
    const start = (mounts: Mount[]): Promise<Started> =>
      startDirectly([...confine(mounts), "--", ...waiter]).then(endingWhole);
    return { spares: 0, remedy: REQUIREMENTS, start };
  }
  let launcher: Launcher | undefined;

  async function start(mounts: Mount[]): Promise<Started> {
    if (!launcher?.alive) launcher = new Launcher();
    const { status, ...job } = await launcher.start([
      ...confine(mounts),
      "--json-status-fd",
      `${STATUS_FD}`,
      "--",
      ...waiter,
    ]);
    const code = reportedCode(status);
    const exitCode = whenEnded([job.stdout, job.stderr]).then(() => code);
    return endingWhole({ ...job, exitCode });
  }

  return { spares: 2, remedy: REQUIREMENTS, start, close: async () => launcher?.close() };
}
