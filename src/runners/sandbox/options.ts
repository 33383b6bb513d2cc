import { CallsealError } from "../../errors.js";
import type { JailOptions } from "../jail.js";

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

const isText = (value: unknown): boolean =>
  typeof value === "string" && value.trim() !== "" && !value.includes("\0");
const isList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isCount = (value: unknown): boolean =>
  Number.isInteger(value) && Number(value) >= 16 && Number(value) <= 2 ** 22;
const COUNT = "a whole number from 16 to 4194304";

const EXPECTED: Record<keyof SandboxOptions, [description: string, fits: (value: unknown) => boolean]> = {
  workspaceRoot: ["a folder's path", isText],
  readOnly: ["a list of paths", isList],
  hidden: ["a list of paths", isList],
  memoryMb: [COUNT, isCount],
  maxProcesses: [COUNT, isCount],
  backend: [
    '"bubblewrap" or "sandbox-runtime"',
    (name) => name === "bubblewrap" || name === "sandbox-runtime",
  ],
  allowedDomains: ["a list of host names", isList],
};

export function invalid(message: string): CallsealError {
  return new CallsealError("invalid_option", message);
}

export function settingsOf(options: SandboxOptions): Settings {
  if (typeof options !== "object" || options === null) throw invalid("A sandbox takes an object of options.");
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(EXPECTED, name)) {
      throw invalid(`A sandbox has no option "${name}". It takes: ${Object.keys(EXPECTED).join(", ")}.`);
    }
    const [description, fits] = EXPECTED[name as keyof SandboxOptions];
    if (value !== undefined && !fits(value)) throw invalid(`The option "${name}" must be ${description}.`);
  }
  const { workspaceRoot, readOnly = [], hidden = [], allowedDomains = [] } = options;
  const { memoryMb = 1024, maxProcesses = 256 } = options;
  const { backend = process.platform === "darwin" ? "sandbox-runtime" : "bubblewrap" } = options;
  if (allowedDomains.length > 0 && backend !== "sandbox-runtime") {
    throw invalid('The option "allowedDomains" needs backend: "sandbox-runtime".');
  }
  return { workspaceRoot, readOnly, hidden, allowedDomains, memoryMb, maxProcesses, backend };
}
