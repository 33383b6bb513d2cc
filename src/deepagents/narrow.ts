// A subagent's own policy. It can only take away: both policies judge each call, and the stricter verdict wins.
import { sha256 } from "#crypto";
import { CallsealError } from "../errors.js";
import { strictest } from "../policy/decide/decision.js";
import { type CompiledPolicy, loadPolicy, type Policy, type Rule, type ToolPolicy } from "../policy/index.js";
import { AFTER_UNTRUSTED } from "../policy/types.js";
import type { Files } from "./files.js";

const TOP_FIELDS = ["tools", "maxRisk", "capabilities"] as const;
const TOOL_FIELDS = [
  "risk",
  "approval",
  "allow",
  "autoApprove",
  "rules",
  "command",
  "commands",
  "limits",
  "afterUntrusted",
  "escalateTo",
] as const;

/** The part of a policy that decides verdicts. How a call runs, and who signs it, stay the parent's. */
export type SubagentPolicy = Pick<Policy, "maxRisk" | "capabilities"> & {
  tools: Readonly<Record<string, Pick<ToolPolicy, (typeof TOOL_FIELDS)[number]>>>;
};

export type Rules = CompiledPolicy["rule"];

function checkFields(subagent: string, given: unknown, known: readonly string[]): void {
  const isObject = typeof given === "object" && given !== null;
  const extra = isObject && Object.keys(given).find((field) => !known.includes(field));
  if (isObject && !extra) return;
  const problem = extra ? `cannot set "${extra}"` : "needs an object";
  throw new CallsealError(
    "invalid_policy",
    `The policy of the subagent "${subagent}" ${problem}. There it takes: ${known.join(", ")}.`,
  );
}

function bothOf(subagent: string, parent: Rule, own: Rule): Rule {
  const stricter =
    AFTER_UNTRUSTED.indexOf(own.afterUntrusted) > AFTER_UNTRUSTED.indexOf(parent.afterUntrusted);
  return {
    ...parent,
    hash: sha256(parent.hash + own.hash),
    unconditional: parent.unconditional && own.unconditional,
    afterUntrusted: (stricter ? own : parent).afterUntrusted,
    escalateTo:
      own.afterUntrusted === "allow" || own.escalateTo === "confirm" ? parent.escalateTo : "passkey",
    argumentNames: [...new Set([...parent.argumentNames, ...own.argumentNames])],
    standingDenial: parent.standingDenial ?? own.standingDenial,
    hasRules: parent.hasRules || own.hasRules,
    readsSeen: parent.readsSeen || own.readsSeen,
    readsUser: parent.readsUser || own.readsUser,
    kindsRead: [...new Set([...parent.kindsRead, ...own.kindsRead])],
    decide(args, facts) {
      const [first, second] = [parent.decide(args, facts), own.decide(args, facts)];
      const decision = strictest(first, second);
      if (decision.verdict === "deny") return decision;
      // Counted apart, or a limit that both policies state would be charged twice.
      const ownCharges = (second.charges ?? []).map((each) => ({
        ...each,
        counter: `${subagent}/${each.counter}`,
      }));
      const { verdict, reason, message, signers, causes } = decision;
      return {
        ...first,
        verdict,
        reason,
        message,
        signers,
        causes,
        charges: [...(first.charges ?? []), ...ownCharges],
      };
    },
  };
}

export function narrowed(
  parent: Rules,
  { name, policy }: { name: string; policy?: SubagentPolicy },
  { home, root, ready }: Pick<Files, "root" | "ready"> & { home: string },
): Rules {
  if (policy === undefined) return parent;
  checkFields(name, policy, TOP_FIELDS);
  const tools = Object.entries(policy.tools ?? {}).map(([tool, entry]) => {
    checkFields(name, entry, TOOL_FIELDS);
    // So that its conditions judge the same resolved path as the parent's do.
    const paths = ready.get(tool)?.paths;
    return [tool, { ...entry, ...(paths && { paths }) }];
  });
  const own = loadPolicy(
    { ...policy, tools: Object.fromEntries(tools), ...(root && { workspaceRoot: root }) },
    { home, narrows: true },
  );
  return (tool, attached, kind, alias) => {
    const [first, second] = [parent(tool, attached, kind, alias), own.rule(tool, undefined, kind, alias)];
    return first && second && bothOf(name, first, second);
  };
}
