// What the gate would do with a call. It takes the pipeline's own stages up to the signature, and then has the service
// say what a claim would meet. Nothing is signed, run, charged or logged.
import { type Decision, decideAwaiting, type RuleResult, type Verdict } from "../policy/index.js";
import type { Authority, Preview } from "../protocol/authority.js";
import { newIntent, sign } from "./approve/approve.js";
import { describeShortfall } from "./budget/report.js";
import type { Arrival, Call, CheckedCall } from "./call.js";
import { check } from "./check/check.js";
import { type Decided, decide, factsOf } from "./decide/decide.js";
import { grantable } from "./decide/grantable.js";
import { Refusal, type RefusalCode } from "./refusal.js";
import { repair } from "./repair/repair.js";

export interface ExplainedStep {
  /**
   * `user`, `schema`, `allow`, `autoApprove`, `rules[0]`, `policy`, `conversation`, `destination`, `runner`, `budget`,
   * `delegation`, `limits` or `grant`. One that does not apply to the call is left out.
   */
  step: string;
  /** A step that `failed` denies the call, or makes it need a person. */
  result: "passed" | "failed" | "unknown";
  message: string;
}

export interface Explanation {
  verdict: Verdict;
  reason: RefusalCode;
  message: string;
  steps: ExplainedStep[];
}

type Ending = Omit<Explanation, "steps">;

const stepOf = (step: string, passed: boolean, message: string): ExplainedStep => ({
  step,
  result: passed ? "passed" : "failed",
  message,
});

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}

export function refusedAt(step: string, error: unknown): Explanation {
  const { code, message } = asRefusal(error);
  return { verdict: "deny", reason: code, message, steps: [stepOf(step, false, message)] };
}

/** With no messages, `decide` has nothing to mark. Its one other write is the start of an unsigned call. */
function withoutEffects(authority: Authority): Authority {
  return {
    ...authority,
    challenge: (call, lifetimeMs) => authority.challenge(call, lifetimeMs),
    signer: { ...authority.signer, sign: () => "" },
  };
}

/** `decide`, with what the policy alone said, and each of its checks. */
async function decideAloud(
  call: Call,
): Promise<{ decided: Decided; byPolicy: Decision; results: RuleResult[] }> {
  let heard: { byPolicy: Decision; results: RuleResult[]; answers?: object } | undefined;
  const listening: Call["rule"]["decide"] = (args, facts) => {
    const results: RuleResult[] = [];
    const byPolicy = call.rule.decide(args, { ...facts, results });
    // A later round, with answers of its own, is about the values behind masks.
    if (!heard?.answers || heard.answers === facts?.answers)
      heard = { byPolicy, results, answers: facts?.answers };
    return byPolicy;
  };
  const decided = await decide({ ...call, rule: { ...call.rule, decide: listening } });
  // The gate leaves out the rules of a call that is already refused.
  if (call.rule.hasRules && !heard?.answers)
    await decideAwaiting((facts) => listening(call.args, facts), factsOf(decided.taint));
  return { decided, ...(heard as NonNullable<typeof heard>) };
}

function conversationSteps({ taint, origins = [], decision }: Decided, byPolicy: Decision): ExplainedStep[] {
  const isRaised = decision.verdict !== byPolicy.verdict || decision.reason !== byPolicy.reason;
  const state = taint.source
    ? `The thread holds untrusted content, from ${taint.source}.`
    : "The thread holds no untrusted content.";
  const destinations = origins.map(({ argument, value, trusted, account }): ExplainedStep => {
    const told = trusted
      ? account
      : "is not trusted by the store. The user's own message could still vouch for it";
    return stepOf("destination", trusted, `${value} ("${argument}") ${told}.`);
  });
  const message = isRaised && decision.reason !== "untrusted_destination" ? decision.message : state;
  return [stepOf("conversation", !isRaised, message), ...destinations];
}

/** What `approve` and `claim` would meet, in their order. The first refusal is the call's. */
async function lastSteps(
  call: Call,
  decided: Decided,
  steps: ExplainedStep[],
  knowsTool: boolean,
): Promise<Ending> {
  const { authority, rule, seal } = call;
  const { decision, status } = decided;
  const refusals: Ending[] = [];
  const note = (
    step: string,
    refusal: { code: RefusalCode; message: string } | undefined,
    passed: string,
  ): void => {
    steps.push(stepOf(step, !refusal, refusal?.message ?? passed));
    if (refusal) refusals.push({ verdict: "deny", reason: refusal.code, message: refusal.message });
  };
  if (status.denial) note("delegation", status.denial, "");
  if (status.denial || decision.verdict === "deny") return refusals[0] ?? decision;

  const unable = await seal.dispatcher.refuseIfUnable(call, decided).then(() => undefined, asRefusal);
  if (unable || knowsTool) note("runner", unable, `It would run with the ${rule.runner} runner.`);
  else steps.push({ step: "runner", result: "unknown", message: "Its runner depends on the kind of tool." });
  const isSigned = decision.verdict !== "allow" || Boolean(decision.charges?.length);
  const needsPerson = decision.verdict === "passkey" || (isSigned && Boolean(status.needsPerson));
  const grant = grantable(call, decided);
  const preview: Preview = await authority.preview({
    ...sign(call, newIntent(call, decided), decided),
    ...rule.signersFor(decision),
    grant,
    needsPerson,
    budget: seal.meter.budget.thread,
  });
  if (seal.meter.budget.thread) {
    const { shortfall } = preview;
    const spent = shortfall && new Refusal("budget_exceeded", describeShortfall(shortfall));
    note("budget", spent, "The thread's budget has room for it.");
  }
  if (seal.meter.budget.run)
    steps.push({
      step: "budget",
      result: "unknown",
      message: "A run's budget depends on the run that calls it.",
    });
  if (isSigned && preview.delegated === "elsewhere")
    steps.push({ step: "delegation", result: "unknown", message: "This service judges only a real call." });
  if (isSigned && preview.delegated === "here")
    note("delegation", preview.breach, "The delegation allows it.");
  if (decision.charges?.length)
    note(
      "limits",
      preview.overLimit,
      `It fits ${decision.charges.map(({ label }) => label).join(", and ")}.`,
    );
  if (needsPerson && grant)
    steps.push(stepOf("grant", preview.granted, `${preview.granted ? "A" : "No"} grant covers it.`));

  if (refusals[0]) return refusals[0];
  if (preview.granted)
    return {
      verdict: "agent",
      reason: "signature_required",
      message: "A grant covers it, so nobody is asked.",
    };
  if (!needsPerson || decision.verdict === "passkey") return decision;
  const message = "The agent's delegation says that a person must sign each call.";
  return { verdict: "passkey", reason: "passkey_required", message };
}

export async function explain(arrival: Arrival, knowsSchema: boolean): Promise<Explanation> {
  let checked: CheckedCall;
  try {
    checked = await check(arrival, repair(arrival));
  } catch (error) {
    return refusedAt("schema", error);
  }
  const authority = await arrival.seal.authority();
  await arrival.seal.meter.flush();
  return authority.whileOpen(async () => {
    const call = { ...checked, authority: withoutEffects(authority) };
    const { decided, byPolicy, results } = await decideAloud(call);
    const steps: ExplainedStep[] = [
      knowsSchema
        ? stepOf("schema", true, "The tool's schema takes these arguments.")
        : {
            step: "schema",
            result: "unknown",
            message: "The seal has not met this tool. Give the tool itself.",
          },
      ...results.map(({ rule, requirement, passed, cause }) =>
        stepOf(
          rule,
          passed,
          cause ? `${requirement} (${call.seal.vault.redactor.text(cause)})` : requirement,
        ),
      ),
      stepOf("policy", byPolicy.verdict === "allow" || byPolicy.verdict === "agent", byPolicy.message),
    ];
    if (byPolicy.verdict !== "deny" && !decided.status.denial)
      steps.push(...conversationSteps(decided, byPolicy));
    const { verdict, reason, message } = await lastSteps(call, decided, steps, knowsSchema);
    return { verdict, reason, message, steps };
  });
}
