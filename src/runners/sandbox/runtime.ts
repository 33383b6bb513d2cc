// The back end on @anthropic-ai/sandbox-runtime. That library is a singleton which takes over signals and keeps its
// process alive, so each command gets a host process of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { invalid } from "../options.js";
import { quote } from "../quote.js";
import { type Backend, inBackground, type Started, unavailable } from "./backend.js";
import type { Layout, Mount } from "./layout.js";
import type { Settings } from "./options.js";
import type { HostOrder } from "./runtime-host.js";
import { AWAIT_COMMAND, CLOSE_INHERITED, exitCodeOf, HOST_SPAWN, SHELL, setLimits } from "./shell.js";

const PACKAGE = "@anthropic-ai/sandbox-runtime";
const HOST = fileURLToPath(new URL("runtime-host.js", import.meta.url));
const MACOS_SYSTEM = ["/System", "/Library", "/opt/homebrew", "/dev", "/private/etc", "/private/var/select"];

function packageFolder(): string {
  try {
    return dirname(createRequire(import.meta.url).resolve(`${PACKAGE}/package.json`));
  } catch {
    throw unavailable(`${PACKAGE} is not installed`, `Install it with: npm install ${PACKAGE}`);
  }
}

/** Node gives a child sockets, on which /dev/stdout and the like cannot be opened. This puts real pipes in between. */
const WITH_PIPES = 'exec "$@" < <(exec cat 2>&- 3<&-) > >(exec cat 3<&-) 2> >(exec cat >&2 3<&-)';

async function startHost(order: HostOrder): Promise<Started> {
  const [bash, ...flags] = SHELL;
  const args = [
    ...flags,
    `${CLOSE_INHERITED}; ${WITH_PIPES}`,
    "sandbox",
    process.execPath,
    HOST,
    JSON.stringify(order),
  ];
  const child = spawn(bash, args, { ...HOST_SPAWN, stdio: ["pipe", "pipe", "pipe", "pipe"] });
  await once(child, "spawn");
  child.unref();
  const [stdin, stdout, stderr, command] = ([...child.stdio] as Socket[]).map(inBackground) as [
    Socket,
    Socket,
    Socket,
    Socket,
  ];
  const exitCode = once(child, "close").then(([code, signal]) => exitCodeOf(code, signal));
  return { group: child.pid as number, stdin, stdout, stderr, command: command.resume(), exitCode };
}

export function sandboxRuntime(settings: Settings, layout: Layout): Backend {
  if (process.platform === "win32") throw unavailable("Windows is not supported", "Use WSL 2.");
  // The library runs helpers from its own folder inside the sandbox.
  const support = process.platform === "darwin" ? MACOS_SYSTEM : [join(packageFolder(), "vendor")];

  async function start(mounts: Mount[]): Promise<Started> {
    packageFolder();
    const pattern = mounts.find(({ path }) => /[*?[\]]/.test(path));
    if (pattern) throw invalid(`sandbox-runtime would read the path ${pattern.path} as a pattern.`);
    const paths = (...kinds: Mount["access"][]): string[] =>
      mounts.filter(({ access }) => kinds.includes(access)).map(({ path }) => path);
    const hidden = paths("hideFile", "hideFolder");
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "callseal-")));
    const order: HostOrder = {
      scratch,
      parent: process.pid,
      config: {
        network: { allowedDomains: [...settings.allowedDomains], deniedDomains: [], strictAllowlist: true },
        filesystem: {
          denyRead: ["/", ...hidden],
          allowRead: [...paths("read", "write"), ...support, join(scratch, "host")],
          allowWrite: [...paths("write"), join(scratch, "tmp")],
          // The library's shared temporary folder would carry files from one command to the next.
          denyWrite: [...paths("read"), ...hidden, "/tmp/claude", "/private/tmp/claude"],
        },
      },
      script: [
        `export PATH=${quote(layout.searchPath)} LANG=C.UTF-8`,
        `export HOME=${quote(join(scratch, "tmp"))}; export TMPDIR="$HOME"`,
        `cd ${layout.workspace ? quote(layout.workspace) : '"$HOME"'} || exit`,
        setLimits(settings),
        AWAIT_COMMAND,
      ].join("; "),
    };
    const cleanUp = (): void => void rm(scratch, { recursive: true, force: true }).catch(() => {});
    const starting = startHost(order);
    starting.then(({ exitCode }) => exitCode).then(cleanUp, cleanUp);
    return starting;
  }

  return { spares: 0, start, remedy: "On Linux it needs: sudo apt install bubblewrap socat ripgrep" };
}
