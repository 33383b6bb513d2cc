import { isAbsolute } from "node:path";
import type { ArgumentCheck } from "../decide/confine.js";
import { type Decision, decision, denial } from "../decide/decision.js";
import type { CommandEffects } from "./effects.js";
import { unreadable } from "./rules.js";
import { couldStartWith, isKnown, quote } from "./words.js";

const STREAM = /^\/dev\/(null|stdout|stderr|fd\/(1|2|63))$/;
const WRITES = decision("agent", "signature_required", "The command writes a file, so the agent signs it.");

function reachesOutside(what: string): Decision {
  return decision(
    "passkey",
    "command_reaches_outside",
    `A person must approve this command, because it ${what}.`,
  );
}

/** Without `guardPath` there is no workspace to look at, and the path's text alone decides. */
export function judgeRedirection(
  { target, writes }: CommandEffects["files"][number],
  changesFolder: boolean,
  guardPath: ArgumentCheck | undefined,
): Decision | undefined {
  const path = target.text;
  if (!isKnown(target)) {
    const harmless = !writes && !couldStartWith(target, "/dev/");
    return harmless ? undefined : unreadable("redirects to a place that is only known when it runs");
  }
  if (/^\/dev\/(tcp|udp)\//.test(path)) return reachesOutside(`opens a connection through ${quote(path)}`);
  if (!writes || STREAM.test(path)) return undefined;
  const checked = guardPath?.(path);
  const refusal = checked && "reason" in checked ? checked : undefined;
  if (refusal?.reason === "path_protected")
    return denial(refusal.reason, `${quote(path)} ${refusal.complaint}.`);
  if (changesFolder && !isAbsolute(path)) return unreadable(`changes folder and writes to ${quote(path)}`);
  const outside = checked ? refusal : isAbsolute(path) || path.split("/").includes("..");
  return outside ? reachesOutside(`writes to ${quote(path)}, outside the workspace`) : WRITES;
}
