import type { Scanner } from "./content/scan/index.js";
import type { SecretOption } from "./content/secrets/known.js";
import { CallsealError } from "./errors.js";
import type { ApprovalRequest } from "./gate/call.js";
import type { Policy } from "./policy/index.js";
import type { ServiceSettings } from "./protocol/client/settings.js";

export interface SealOptions {
  /** A policy, or the path of a YAML or JSON file. Without one, only tools from `withPolicy` can run. */
  policy?: Policy | string;
  /** `"observe"` RUNS the calls that the policy would refuse or ask about, and records its verdicts. */
  mode?: "enforce" | "observe";
  /** The folder for keys and the database. The default is `CALLSEAL_HOME`, else the user's data folder. */
  home?: string;
  /** A shared approval service, or `false` for the embedded one. The default depends on `CALLSEAL_*` variables. */
  service?: ServiceSettings | false;
  /** Run on untrusted output, beside the built-in ones. Their findings can only tighten. */
  scanners?: readonly Scanner[];
  /** Values by name. The model gets handles, which become values only where the policy's `secrets` allow. */
  secrets?: Readonly<Record<string, SecretOption>>;
  /** `false` stops looking for keys, tokens and passwords in tool output. The values in `secrets` stay masked. */
  redact?: boolean;
  /** Called once for each call that needs a person. The default prints the link to standard error. */
  onApproval?: (request: ApprovalRequest) => unknown;
}

const isText = (value: unknown): boolean => typeof value === "string" && value !== "";
const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;

const EXPECTED: Record<keyof SealOptions, [description: string, fits: (value: unknown) => boolean]> = {
  policy: ["an object or a file's path", (value) => isText(value) || isObject(value)],
  mode: ['"enforce" or "observe"', (value) => value === "enforce" || value === "observe"],
  home: ["a folder's path", isText],
  service: [
    "an object with url, apiKey and agentKey, or false",
    (value) => value === false || isObject(value),
  ],
  scanners: [
    "a list of functions",
    (value) => Array.isArray(value) && value.every((each) => typeof each === "function"),
  ],
  secrets: ["an object of values by name", (value) => isObject(value) && !Array.isArray(value)],
  redact: ["true or false", (value) => typeof value === "boolean"],
  onApproval: ["a function", (value) => typeof value === "function"],
};

export const SEAL_OPTION_NAMES: readonly string[] = Object.keys(EXPECTED);

export function checkOptions(options: SealOptions): void {
  if (!isObject(options)) throw new CallsealError("invalid_option", "createSeal takes an object of options.");
  for (const [name, value] of Object.entries(options)) {
    if (!SEAL_OPTION_NAMES.includes(name)) {
      const known = SEAL_OPTION_NAMES.join(", ");
      throw new CallsealError("invalid_option", `createSeal has no option "${name}". It takes: ${known}.`);
    }
    const [description, fits] = EXPECTED[name as keyof SealOptions];
    if (value !== undefined && !fits(value)) {
      throw new CallsealError("invalid_option", `The option "${name}" must be ${description}.`);
    }
  }
}
