// The back end on @anthropic-ai/sandbox-runtime. That library is a singleton which takes over signals and keeps its
// process alive, so each command gets a host process of its own.

import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { builtFile, installed } from "../../built-file.js";
import { invalidOption } from "../../errors.js";
import { quote } from "../quote.js";
import { type Backend, type Started, startDirectly, unavailable } from "./backend.js";
import type { Layout, Mount } from "./layout.js";
import type { Settings } from "./options.js";
import type { HostOrder } from "./runtime-host.js";
import { AWAIT_COMMAND, setLimits } from "./shell.js";

const PACKAGE = "@anthropic-ai/sandbox-runtime";
const MACOS_SYSTEM = ["/System", "/Library", "/opt/homebrew", "/dev", "/private/etc", "/private/var/select"];

function packageFolder(): string {
  try {
    return dirname(installed().resolve(`${PACKAGE}/package.json`));
  } catch {
    throw unavailable(`${PACKAGE} is not installed`, `Install it with: npm install ${PACKAGE}`);
  }
}

export function sandboxRuntime(settings: Settings, layout: Layout): Backend {
  if (process.platform === "win32") throw unavailable("Windows is not supported", "Use WSL 2.");
  // The library runs helpers from its own folder inside the sandbox.
  const support = process.platform === "darwin" ? MACOS_SYSTEM : [join(packageFolder(), "vendor")];

  async function start(mounts: Mount[]): Promise<Started> {
    packageFolder();
    const pattern = mounts.find(({ path }) => /[*?[\]]/.test(path));
    if (pattern) throw invalidOption(`sandbox-runtime would read the path ${pattern.path} as a pattern.`);
    // The library shows a place only at its own path.
    const paths = (...kinds: Mount["access"][]): string[] =>
      mounts.filter(({ access, source }) => kinds.includes(access) && !source).map(({ path }) => path);
    const hidden = paths("hideFile", "hideFolder");
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "callseal-")));
    const tmp = mounts.find(({ path }) => path === "/tmp")?.source ?? join(scratch, "tmp");
    const order: HostOrder = {
      scratch,
      parent: process.pid,
      config: {
        network: { allowedDomains: [...settings.allowedDomains], deniedDomains: [], strictAllowlist: true },
        filesystem: {
          denyRead: ["/", ...hidden],
          allowRead: [...paths("read", "write"), ...support, join(scratch, "host"), tmp],
          allowWrite: [...paths("write"), tmp],
          // The library's shared temporary folder would carry files from one command to the next.
          denyWrite: [...paths("read"), ...hidden, "/tmp/claude", "/private/tmp/claude"],
        },
      },
      script: [
        ...Object.entries(layout.environment).map(([name, value]) => `export ${name}=${quote(value)}`),
        `export HOME=${quote(tmp)}; export TMPDIR="$HOME"`,
        `cd ${layout.workspace ? quote(layout.workspace) : '"$HOME"'} || exit`,
        setLimits(settings),
        AWAIT_COMMAND,
      ].join("; "),
    };
    const cleanUp = (): void => void rm(scratch, { recursive: true, force: true }).catch(() => {});
    const starting = startDirectly([
      process.execPath,
      builtFile("runners/sandbox/runtime-host.js"),
      JSON.stringify(order),
    ]);
    starting.then(({ exitCode }) => exitCode).then(cleanUp, cleanUp);
    return starting;
  }

  return { spares: 0, start, remedy: "On Linux it needs: sudo apt install bubblewrap socat ripgrep" };
}
