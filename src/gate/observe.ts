// Observe mode: the policy's verdict is recorded and not applied. What guards secrets and callseal itself still is.
import { mapDeep } from "../content/secrets/walk.js";
import { type ArgumentCheck, confine } from "../policy/decide/confine.js";
import { type Decision, decision, denial } from "../policy/decide/decision.js";
import { closureDenial } from "../policy/decide/isolation.js";
import { type PathScope, protectionGuard } from "../policy/decide/paths.js";
import type { Rule } from "../policy/index.js";
import { roleOf } from "../policy/roles.js";
import { commandJudge } from "../policy/shell/judge.js";
import type { Call } from "./call.js";
import { snapshot } from "./check/arguments.js";
import { type Decided, decide, type Judged, judge, noteDecision } from "./decide/decide.js";
import type { Attempt } from "./pipeline.js";
import { withFlow } from "./record/flow.js";
import { loggedCall } from "./record/logged-args.js";
import { Refusal } from "./refusal.js";

/** Signed by the agent, so that a shared service still applies its delegation. */
const WAIVED = decision("agent", "signature_required", "Observe mode lets this call run.");
const PROTECTED = denial("path_protected", "This call reaches callseal's own keys or policy.");

export const OBSERVE_WARNING: string =
  "callseal: WARNING: OBSERVE MODE ENFORCES NOTHING that the policy says of tool calls.\n" +
  '  Calls that it would refuse, or ask a person about, WILL RUN. Remove mode: "observe" before real use.\n';

function scopeOf({ workspaceRoot, protectedPaths: [home, policyFile], risk }: Rule): PathScope {
  return { root: workspaceRoot ?? process.cwd(), home, policyFile, readOnly: risk === "read" };
}

/** The policy may not say which arguments are paths, so all text is tried. Gives the likely paths, or a denial. */
function screenText({ tool, rule }: Call, args: unknown): string[] | Decision {
  const scope = scopeOf(rule);
  const guards = [...new Set([scope.root, process.cwd()])].map((root) => ({
    path: protectionGuard({ ...scope, root }, "around"),
    other: protectionGuard({ ...scope, root }, "inside"),
  }));
  const paths: string[] = [];
  let reaches = false;
  const text = (value: string, steps: readonly unknown[]): string => {
    const role = roleOf(tool, String(steps.findLast((step) => !/^(\d+|\*)$/.test(String(step)))));
    for (const { path, other } of guards) {
      const found = (role === "paths" ? path : other)(value);
      if ("reason" in found) reaches ||= found.reason === "path_protected";
      else if (role === "paths") paths.push(found.given);
      if (role === "command") reaches ||= redirectsToProtected(value, path);
    }
    return value;
  };
  mapDeep(args, { text, key: (key) => key });
  return reaches ? PROTECTED : [...new Set(paths)];
}

function redirectsToProtected(command: unknown, guard: ArgumentCheck): boolean {
  return commandJudge("command", undefined, guard, [])({ command })?.reason === "path_protected";
}

function waiveDenial(call: Call, judged: Judged): Judged {
  const { rule } = call;
  const guard = protectionGuard(scopeOf(rule), "around");
  const optional = rule.pathArguments.map((name) => `${name}?`);
  const confined = confine({ given: judged.args, judged: judged.args }, optional, guard);
  if ("verdict" in confined) return { ...judged, decision: confined };
  const unisolated = call.job ? undefined : closureDenial({ risk: rule.risk, runner: rule.runner });
  const screened = unisolated ?? screenText(call, judged.signed.json);
  if (!Array.isArray(screened)) return { ...judged, decision: screened };
  const args = confined.given as Judged["args"];
  const paths = [...new Set([...confined.values, ...screened])];
  return {
    ...judged,
    decision: { ...WAIVED, paths },
    args,
    signed: snapshot(args, Number.POSITIVE_INFINITY),
  };
}

/** The verdict is what keeps a secret from the wrong host or recipient, so it stands. */
function holdsHandle({ secrets }: Call, { signed }: Judged): boolean {
  return secrets.holdsHandle(signed.json);
}

/** The call as observe mode lets it go on: `judged` itself when there is nothing that may be waived. */
function waive(call: Call, judged: Judged): Judged {
  const { verdict, reason } = judged.decision;
  if (verdict === "allow" || verdict === "agent" || reason === "path_protected") return judged;
  if (holdsHandle(call, judged)) return judged;
  if (verdict === "deny") return waiveDenial(call, judged);
  return { ...judged, decision: { ...judged.decision, ...WAIVED } };
}

async function decideWaiving(call: Call): Promise<Decided> {
  const enforced = withFlow(call, await decide(call));
  const judged = waive(call, enforced);
  if (judged === enforced) return enforced;
  const { verdict, reason } = enforced.decision;
  const kept = loggedCall(call, judge(call, call.args), judged.decision.paths);
  noteDecision(call, judged);
  call.draft.note({
    observed: { verdict, reason },
    // That first look leaves `rules` out, and the verdict already noted does not.
    kept: { ...kept, verdict: call.draft.facts.kept?.verdict ?? kept.verdict },
  });
  return { ...enforced, ...judged };
}

/** Wraps an attempt. A call that a limit refuses is tried again uncharged, which a delegation's limits still refuse. */
export function observing(attempt: Attempt): Attempt {
  return async (given) => {
    // No ledger lays claim to a thread that is only observed.
    const call = { ...given, checkpoints: undefined };
    let decided: Decided | undefined;
    try {
      return await attempt(call, async (named) => {
        decided = await decideWaiving(named);
        return decided;
      });
    } catch (error) {
      const overLimit = error instanceof Refusal && error.code === "limit_exceeded";
      if (!overLimit || !decided?.decision.charges?.length || holdsHandle(call, decided)) throw error;
      return attempt(call, async (named) => {
        const again = await decideWaiving(named);
        named.draft.note({ observed: { verdict: "deny", reason: "limit_exceeded" } });
        return { ...again, decision: { ...again.decision, charges: [] } };
      });
    }
  };
}
