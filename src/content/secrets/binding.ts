// Where a known secret may go: the tool, the argument and the host.
import type { Rule } from "../../policy/index.js";
import { EACH } from "../../verify/arguments.js";
import { printable } from "../../visible.js";
import { handleRefused } from "./handles.js";
import type { KnownSecret } from "./known.js";

/** Whether a policy's dotted names reach `argument`, or something that holds it. */
export function reaches(names: readonly string[], argument: string): boolean {
  return names.some((name) => {
    const steps = name.split(".").filter((step) => step !== EACH);
    return `${argument}.`.startsWith(`${steps.join(".")}.`);
  });
}

export function checkArgument({ name }: KnownSecret, rule: Rule, argument: string): void {
  const allowed = rule.secrets[name];
  if (!allowed) throw handleRefused(`This tool may not receive the secret ${name}. Leave its handle out.`);
  if (reaches(allowed, argument)) return;
  throw handleRefused(
    `The secret ${name} may go only in ${allowed.join(", ")}, not in "${printable(argument, 100)}".`,
  );
}

export function checkHosts({ name, hosts, mayGoTo }: KnownSecret, urls: readonly string[]): void {
  if (hosts.length === 0) {
    throw handleRefused(
      `The secret ${name} has no hosts, so it cannot go to a URL. The application must list them.`,
    );
  }
  if (urls.length === 0) {
    throw handleRefused(
      `The secret ${name} may go only to ${hosts.join(", ")}, and this call has no URL that its policy lists in "urls".`,
    );
  }
  if (urls.every(mayGoTo)) return;
  throw handleRefused(
    `The secret ${name} may go only to ${hosts.join(", ")}, over HTTPS unless that is local.`,
  );
}
