import { CallsealError } from "../../errors.js";

export const NAME: RegExp = /^(?!\s)\P{C}{1,100}(?<!\s)$/u;
export const NAME_RULE = "1 to 100 visible characters, with no space at either end";

/** Who the audit log names for a change that was made on the store itself, as a command makes it. */
export const STORE_OWNER = "(store owner)";

/** Who it names when a link was enough to answer. */
export const LINK_HOLDER = "approval page";

/** Who it names when the gate or the application ends a request. A person of such a name would be read as that. */
const GATE_NAMES = [
  "withdrawal",
  "abort",
  "changed arguments",
  "policy",
  "resume value",
  "application",
  "its user",
];

export function isLogsOwnName(name: string): boolean {
  const folded = foldedName(name);
  return [STORE_OWNER, LINK_HOLDER, ...GATE_NAMES].includes(folded) || folded.startsWith("agent: ");
}

/** Names that fold alike would be read as one person's. */
export function foldedName(name: string): string {
  return name.normalize("NFKC").trim().toLowerCase();
}

export function requireName(name: string, owner: string): void {
  if (!NAME.test(name)) throw new CallsealError("invalid_request", `${owner}'s name is ${NAME_RULE}.`);
}
