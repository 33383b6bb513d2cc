import { z } from "zod";
import { checkOptions, text } from "../../check-options.js";
import { urlChecker } from "../../policy/index.js";
import type { JailOptions } from "../jail.js";
import { countFrom, JAIL_OPTIONS } from "../options.js";

export interface SandboxOptions extends JailOptions {
  /** The memory of all of a command's processes together, and the size of its `/tmp`. The default is 1,024. */
  memoryMb?: number;
  /** A command's processes and threads. The default is 256. */
  maxProcesses?: number;
  /** The default is `sandbox-runtime` on macOS, and `bubblewrap` elsewhere. */
  backend?: "bubblewrap" | "sandbox-runtime";
  /** Hosts that commands may reach through a proxy, such as `*.example.com`. */
  allowedDomains?: readonly string[];
  /** Exact hosts that they may reach at a private address, such as `localhost:4873`. Only on bubblewrap. */
  privateHosts?: readonly string[];
  /** The size of the `/tmp` that a `conversation` keeps. The default is 4,096. */
  keptTmpMb?: number;
}

const SANDBOX_OPTIONS = z.strictObject({
  ...JAIL_OPTIONS,
  memoryMb: countFrom(16).default(1024),
  maxProcesses: countFrom(16).default(256),
  backend: z
    .enum(["bubblewrap", "sandbox-runtime"])
    .default(() => (process.platform === "darwin" ? "sandbox-runtime" : "bubblewrap")),
  allowedDomains: z.array(text("a host name"), "a list of host names").default(() => []),
  privateHosts: z.array(text("a host name"), "a list of host names").default(() => []),
  keptTmpMb: countFrom(1).default(4096),
} satisfies Record<keyof SandboxOptions, z.ZodType>);

export type Settings = SandboxOptions & Required<Omit<SandboxOptions, "workspaceRoot">>;

export function settingsOf(options: SandboxOptions): Settings {
  const settings = checkOptions("A sandbox", SANDBOX_OPTIONS, options);
  if (settings.backend === "bubblewrap") urlChecker(settings);
  return settings;
}

export function listsHosts({ allowedDomains, privateHosts }: Settings): boolean {
  return allowedDomains.length + privateHosts.length > 0;
}
