import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { type Backend, unavailable } from "./backend.js";
import type { Layout, Mount } from "./layout.js";
import type { Settings } from "./options.js";
import { findProgram } from "./paths.js";
import { AWAIT_COMMAND, BASH, SHELL, setLimits } from "./shell.js";

const INSTALL = "Install it with: sudo apt install bubblewrap (Fedora: sudo dnf install bubblewrap)";
const ALLOW_NAMESPACES =
  "bubblewrap needs user namespaces. Ubuntu 24.04 and later allow them through an AppArmor profile for bwrap; " +
  "a container must be started with permission to make them.";

/** As /bin and /lib usually are. A link is much quicker to set up than a mount. */
function isLinkIntoUsr(path: string): boolean {
  return dirname(path) === "/" && realpathSync(path) === `/usr${path}`;
}

function mountArguments({ access, path }: Mount): string[] {
  switch (access) {
    case "read":
      return isLinkIntoUsr(path) ? ["--symlink", `usr${path}`, path] : ["--ro-bind", path, path];
    case "write":
      return ["--bind", path, path];
    case "hideFile":
      // Bound without device access, so opening it fails.
      return ["--ro-bind", "/dev/null", path];
    case "hideFolder":
      return ["--tmpfs", path, "--remount-ro", path];
  }
}

/** The program and its arguments, up to the command that it confines. */
export function confinement(settings: Settings, layout: Layout, mounts: Mount[]): string[] {
  if (process.platform !== "linux") {
    throw unavailable("bubblewrap runs on Linux only", "On Windows, use WSL 2.");
  }
  const program = findProgram("bwrap", layout.workspace);
  if (program === undefined) throw unavailable("bubblewrap is not installed", INSTALL);
  if (!existsSync(BASH)) throw unavailable("bash is not installed", "Install it with your package manager.");
  const size = String(settings.memoryMb * 2 ** 20);
  return [
    [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "sandbox"],
    ["--clearenv", "--setenv", "PATH", layout.searchPath],
    ["--setenv", "HOME", "/tmp", "--setenv", "LANG", "C.UTF-8"],
    ["--size", size, "--tmpfs", "/tmp"],
    ...mounts.map(mountArguments),
    ["--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm"],
    ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"],
    ["--chdir", layout.workspace ?? "/tmp"],
  ].flat();
}

export function bubblewrap(settings: Settings, layout: Layout): Backend {
  // Not --new-session: that takes the sandbox's first process out of the group that is killed.
  const ownSession = ["/usr/bin/setsid"].filter(existsSync);
  const waiter = [...ownSession, ...SHELL, `${setLimits(settings)}; ${AWAIT_COMMAND}`];
  return {
    spares: 2,
    remedy: ALLOW_NAMESPACES,
    launch: (mounts) => ({ argv: [...confinement(settings, layout, mounts), "--", ...waiter] }),
  };
}
