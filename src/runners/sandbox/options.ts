import { z } from "zod";
import { checkOptions, text } from "../../check-options.js";
import { invalidOption } from "../../errors.js";
import type { JailOptions } from "../jail.js";
import { countFrom, JAIL_OPTIONS } from "../options.js";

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

const SANDBOX_OPTIONS = z.strictObject({
  ...JAIL_OPTIONS,
  memoryMb: countFrom(16).default(1024),
  maxProcesses: countFrom(16).default(256),
  backend: z
    .enum(["bubblewrap", "sandbox-runtime"])
    .default(() => (process.platform === "darwin" ? "sandbox-runtime" : "bubblewrap")),
  allowedDomains: z.array(text("a host name"), "a list of host names").default(() => []),
} satisfies Record<keyof SandboxOptions, z.ZodType>);

export type Settings = SandboxOptions & Required<Omit<SandboxOptions, "workspaceRoot">>;

export function settingsOf(options: SandboxOptions): Settings {
  const settings = checkOptions("A sandbox", SANDBOX_OPTIONS, options);
  if (settings.allowedDomains.length > 0 && settings.backend !== "sandbox-runtime") {
    throw invalidOption('The option "allowedDomains" needs backend: "sandbox-runtime".');
  }
  return settings;
}
