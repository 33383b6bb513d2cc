// `seal.check` and `seal.explain`: a call that no graph has made, put in the gate's terms.
import { randomUUID } from "node:crypto";
import { admit } from "../gate/check/admit.js";
import { snapshot } from "../gate/check/arguments.js";
import { checkNames, checkParsed } from "../gate/check/check.js";
import { declaredIn } from "../gate/decide/decide.js";
import { type Explanation, refusedAt } from "../gate/explain.js";
import { Refusal, type RefusalCode } from "../gate/refusal.js";
import { coerce } from "../gate/repair/coerce.js";
import type { Facts, Rule, User, Verdict } from "../policy/index.js";
import type { SealContext } from "./seal-context.js";
import type { NamedTool } from "./start-up.js";
import { parse, parseNow } from "./tool/parse.js";
import { acceptedBy, inClientTerms } from "./tool/provider-arguments.js";
import { attachedPolicy, describeTool, jobOf, maskTermsOf, resolvesHandles } from "./tool/with-policy.js";
import { audienceOf } from "./user.js";

export interface CheckResult {
  verdict: Verdict;
  reason: RefusalCode;
  message: string;
}

const ANY_ARGUMENTS = { type: "object", additionalProperties: true };

const hasSchema = (tool: NamedTool): tool is Required<NamedTool> => typeof tool.schema === "object";

const policyOf = ({ policy, readyTools }: SealContext, tool: string): SealContext["policy"] =>
  (readyTools.size > 0 && readyTools.get(tool)?.policy) || policy;

/** Throws a `Refusal` for a tool with no policy. One that is known only by name gets the isolation that it needs. */
function ruleOf(seal: SealContext, tool: NamedTool, isNameOnly: boolean): Rule {
  const policy = attachedPolicy(tool) ? seal.policy : policyOf(seal, tool.name);
  return admit(policy, isNameOnly ? { name: tool.name, kind: "module" } : describeTool(tool));
}

export function checkCall(
  seal: SealContext,
  tool: string | NamedTool,
  args: unknown,
  facts?: Pick<Facts, "user" | "seen" | "now">,
): CheckResult {
  return typeof tool === "string"
    ? policyOf(seal, tool).decide(tool, args, undefined, "module", facts)
    : checkWithTool(seal, tool, args, facts);
}

function checkWithTool(seal: SealContext, tool: NamedTool, args: unknown, facts?: Facts): CheckResult {
  try {
    const rule = ruleOf(seal, tool, false);
    if (!hasSchema(tool) || rule.standingDenial) return rule.decide(args, facts);
    const [schema, given] = [acceptedBy(tool), inClientTerms(tool, args)];
    snapshot(given, rule.maxInputBytes);
    checkNames(seal.vault, schema, given);
    const coerced = coerce(given, schema);
    const final = checkParsed(rule, schema, coerced, parseNow(tool, coerced));
    return rule.decide(final, { ...facts, declares: declaredIn(rule, () => schema) });
  } catch (error) {
    if (error instanceof Refusal) return { verdict: "deny", reason: error.code, message: error.message };
    throw error;
  }
}

function neverRun(): never {
  throw new Error("A call that is only explained does not run.");
}

export async function explainCall(
  seal: SealContext,
  named: string | NamedTool,
  args: unknown,
  { user, thread = randomUUID() }: { user?: User; thread?: string },
): Promise<Explanation> {
  const met = typeof named === "string" ? seal.tools.byName.get(named) : named;
  const tool = met ?? { name: named as string };
  let rule: Rule;
  try {
    rule = ruleOf(seal, tool, !met);
  } catch (error) {
    return refusedAt("policy", error);
  }
  if (seal.user && !user)
    return refusedAt("user", new Refusal("no_user", "The seal has a user option, so a call needs a user."));
  const task = randomUUID();
  const call: Parameters<SealContext["gate"]["explain"]>[0] = {
    id: undefined,
    thread,
    task,
    tool: tool.name,
    rule,
    user,
    given: hasSchema(tool) ? inClientTerms(tool, args) : args,
    texts: () => [],
    schema: () => (hasSchema(tool) ? acceptedBy(tool) : ANY_ARGUMENTS),
    parse: async (given) => ({
      args: hasSchema(tool) ? await parse(tool, given) : given,
      signal: undefined,
      run: neverRun,
    }),
    nameFor: async () => ({ task }),
    transcript: { graph: "root", entries: () => [], seen: 0, turn: () => undefined },
    unseenSource: undefined,
    caller: undefined,
    run: undefined,
    audience: audienceOf(thread, user),
    scope: "",
    signal: undefined,
    checkpoints: undefined,
    pause: undefined,
    job: jobOf(tool),
    resolvesHandles: resolvesHandles(tool),
    maskTerms: maskTermsOf(tool),
    outputOf: neverRun,
    decode: neverRun,
    isPause: () => false,
  };
  return seal.gate.explain(call, hasSchema(tool));
}
