import { approvalOf } from "../load/contradictions.js";
import { type Facts, NO_FACTS } from "../rules/facts.js";
import type { CompiledRules } from "../rules/rules.js";
import { commandJudge } from "../shell/judge.js";
import type { ToolPolicy } from "../types.js";
import { type ArgumentCheck, type ConfinedArgs, confine } from "./confine.js";
import { type Charge, type Decision, decision, denial, strictest } from "./decision.js";
import { compileLimits } from "./limits.js";
import { urlGuard } from "./urls.js";

export type Judge = (args: unknown, facts?: Facts) => Decision;

const ALLOWED = decision("allow", "allowed", "The policy allows this call.");
const SIGNED = decision(
  "agent",
  "signature_required",
  "The policy allows this call once the agent signs it.",
);
const UNREADABLE = denial("invalid_arguments", "The arguments could not be read. Send a plain JSON object.");

function approvalDecision(tool: ToolPolicy): Decision {
  const approval = approvalOf(tool);
  if (approval === "confirm")
    return decision(
      "confirm",
      "confirmation_required",
      "The policy says that the user must confirm each call.",
    );
  if (approval !== "passkey") return approval === "none" ? ALLOWED : SIGNED;
  const cause = tool.risk === "code_exec" ? "runs code" : "is destructive";
  const why = tool.approval ? "The policy says that" : `This tool ${cause}, so`;
  return decision("passkey", "passkey_required", `${why} a person must approve each call.`);
}

function conditionJudge(tool: ToolPolicy, rules: CompiledRules): Judge {
  const passed = approvalDecision(tool);
  const judge = rules.judgeOr(passed);
  // A failure denies or needs a person, which is stricter than either of these.
  if (passed === ALLOWED || passed === SIGNED) return judge;
  return (args, facts) => {
    const outcome = judge(args, facts);
    return outcome === passed || outcome.verdict === "deny" ? outcome : strictest(outcome, passed);
  };
}

/** Everything about a decision that depends on the arguments: paths, URLs, conditions, the command, then limits. */
export function compileJudge(
  tool: ToolPolicy,
  entry: string,
  rules: CompiledRules,
  guardPath: ArgumentCheck | undefined,
  jailed: boolean,
): Judge {
  const { paths, urls, command } = tool;
  const judgeConditions = conditionJudge(tool, rules);
  const guardUrl = urlGuard(tool, ["tools", entry]);
  const judgeCommand = command
    ? commandJudge(command, tool.commands, guardPath, ["tools", entry, "commands"], jailed)
    : undefined;
  const limits = compileLimits(tool.limits ?? [], entry, ["tools", entry, "limits"]);
  if (!paths && !urls && !command && limits.length === 0) return judgeConditions;

  function judge(args: unknown, facts: Facts): Decision {
    const asSent: ConfinedArgs = { given: args, judged: args, values: [] };
    const withPaths = paths && guardPath ? confine(asSent, paths, guardPath) : asSent;
    if ("verdict" in withPaths) return withPaths;
    const final = urls ? confine(withPaths, urls, guardUrl) : withPaths;
    if ("verdict" in final) return final;

    const outcome = strictest(judgeConditions(final.judged, facts), judgeCommand?.(args));
    if (outcome.verdict === "deny") return outcome;

    const charges: Charge[] = [];
    for (const chargeFor of limits) {
      const charge = chargeFor(args, facts);
      if ("verdict" in charge) return charge;
      charges.push(charge);
    }
    return {
      ...outcome,
      ...(final.values.length + withPaths.values.length > 0 && {
        args: final.given as Record<string, unknown>,
      }),
      ...(paths && { paths: withPaths.values }),
      ...(charges.length > 0 && { charges }),
    };
  }

  return (args, facts = NO_FACTS) => {
    try {
      return judge(args, facts);
    } catch {
      return UNREADABLE;
    }
  };
}
