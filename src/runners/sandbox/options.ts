import type { JailOptions } from "../jail.js";
import { checkOptions, countFrom, type Expectations, invalid, isList, JAIL_OPTIONS } from "../options.js";

export interface SandboxOptions extends JailOptions {
  /** The memory of all of a command's processes together, and the size of its `/tmp`. The default is 1,024. */
  memoryMb?: number;
  /** A command's processes and threads. The default is 256. */
  maxProcesses?: number;
  /** The default is `sandbox-runtime` on macOS, and `bubblewrap` elsewhere. */
  backend?: "bubblewrap" | "sandbox-runtime";
  /** Hosts that commands may reach through a proxy, such as `*.example.com`. Needs `sandbox-runtime`. */
  allowedDomains?: readonly string[];
}

export type Settings = SandboxOptions & Required<Omit<SandboxOptions, "workspaceRoot">>;

const EXPECTED: Expectations<SandboxOptions> = {
  ...JAIL_OPTIONS,
  memoryMb: countFrom(16),
  maxProcesses: countFrom(16),
  backend: [
    '"bubblewrap" or "sandbox-runtime"',
    (name) => name === "bubblewrap" || name === "sandbox-runtime",
  ],
  allowedDomains: ["a list of host names", isList],
};

export function settingsOf(options: SandboxOptions): Settings {
  checkOptions("sandbox", options, EXPECTED);
  const { workspaceRoot, readOnly = [], hidden = [], allowedDomains = [] } = options;
  const { memoryMb = 1024, maxProcesses = 256 } = options;
  const { backend = process.platform === "darwin" ? "sandbox-runtime" : "bubblewrap" } = options;
  if (allowedDomains.length > 0 && backend !== "sandbox-runtime") {
    throw invalid('The option "allowedDomains" needs backend: "sandbox-runtime".');
  }
  return { workspaceRoot, readOnly, hidden, allowedDomains, memoryMb, maxProcesses, backend };
}
