// One list of checks for `allow`, `autoApprove` and `rules`. Only `true` passes, and the strictest failure decides.
import { groupIn, type Signers } from "../../verify/grant.js";
import { compileConditions } from "../decide/conditions.js";
import { type Decision, decision, strictest } from "../decide/decision.js";
import type { KeyPath } from "../load/problem.js";
import type { PolicyRule, ToolPolicy } from "../types.js";
import { causeOf, compileExpression } from "./cel.js";
import {
  type Answer,
  type Facts,
  kindsIn,
  NO_FACTS,
  type RuleResult,
  seenAsObjects,
  strictArguments,
} from "./facts.js";

const FUNCTION_TIMEOUT_MS = 10_000;
const NOT_AWAITED = "It is async, so only the gate and seal.explain can judge it.";

interface Predicate {
  /** May throw, or give a promise. */
  test(args: unknown, facts: Facts): unknown;
}

interface Check {
  name: string;
  requirement: string;
  predicate: Predicate;
  /** From `rules`, and not a short form. */
  isRule: boolean;
  /** A function of `rules`. */
  mayBeAsync?: boolean;
  failure: Decision;
}

export interface CompiledRules {
  /** What the expressions read, each as a variable and the fields under it. */
  paths: string[][];
  hasFunction: boolean;
  /** A judge that gives `passed` when every check passes, and otherwise the failure. */
  judgeOr(passed: Decision): (args: unknown, facts?: Facts) => Decision;
}

function shortForms(tool: ToolPolicy, field: "allow" | "autoApprove", keyPath: KeyPath): Check[] {
  return compileConditions(tool[field], [...keyPath, field], tool).map((condition) => ({
    name: field,
    requirement: condition.requirement,
    predicate: condition.isFunction
      ? { test: (args, { declares }) => condition.test(strictArguments(args, declares)) }
      : condition,
    isRule: false,
    failure:
      field === "allow"
        ? decision("deny", "condition_failed", `The policy says that ${condition.requirement}.`)
        : decision(
            "passkey",
            "outside_auto_approve",
            `To run without a person's approval, ${condition.requirement}.`,
          ),
  }));
}

/** A rule that names nobody has the tool's signers. */
function signersOf({ approvers, quorum }: PolicyRule, tool: ToolPolicy): Signers | undefined {
  if (!approvers && !quorum) return undefined;
  const names = approvers ?? tool.approvers;
  // A group may hold any number of people.
  const most = names?.some((name) => groupIn(name) !== undefined) ? Infinity : (names?.length ?? 1);
  return { quorum: quorum ?? Math.min(tool.quorum ?? 1, most), approvers: names && [...names] };
}

function failureOf(rule: PolicyRule, tool: ToolPolicy, requirement: string): Decision {
  if ((rule.else ?? "deny") === "deny")
    return decision("deny", "condition_failed", rule.message ?? `The policy requires ${requirement}.`);
  if (rule.else === "confirm") {
    const unasked = `To run without the user's confirmation, the policy requires ${requirement}.`;
    return decision("confirm", "confirmation_required", rule.message ?? unasked);
  }
  const message = rule.message ?? `To run without a person's approval, the policy requires ${requirement}.`;
  return Object.freeze({
    ...decision("passkey", "outside_auto_approve", message),
    signers: [signersOf(rule, tool)],
  });
}

function compileRule(rule: PolicyRule, tool: ToolPolicy, keyPath: KeyPath, paths: string[][]): Check {
  const { require } = rule;
  const requirement =
    typeof require === "string" ? require.trim().replace(/\s+/g, " ") : "its own check to pass";
  const common = {
    name: `rules[${String(keyPath.at(-1))}]`,
    requirement,
    isRule: true,
    failure: failureOf(rule, tool, requirement),
  };
  if (typeof require === "function") {
    const test: Predicate["test"] = (args, facts) =>
      require({
        args: strictArguments(args, facts.declares),
        user: facts.user as never,
        seen: seenAsObjects(facts),
        now: new Date(facts.now ?? Date.now()),
      });
    return { ...common, predicate: { test }, mayBeAsync: true };
  }
  const expression = compileExpression(
    require,
    ["args", "user", "seen", "now"],
    [...keyPath, "require"],
    "bool",
  );
  paths.push(...expression.paths);
  const [kinds, readsNow] = [kindsRead(expression.paths), expression.reads("now")];
  const test: Predicate["test"] = (args, facts) =>
    expression.evaluate({
      args,
      user: facts.user,
      seen: kindsIn(facts, kinds),
      now: readsNow ? (facts.now ?? new Date()) : undefined,
    });
  return { ...common, predicate: { test } };
}

export function kindsRead(paths: readonly string[][]): string[] {
  return [...new Set(paths.flatMap(([variable, kind]) => (variable === "seen" && kind ? [kind] : [])))];
}

const asAnswer = (result: unknown): Answer =>
  typeof result === "boolean"
    ? result
    : `It gave ${result === null ? "null" : typeof result}, not true or false.`;

function withinTime(result: PromiseLike<unknown>): Promise<Answer> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, FUNCTION_TIMEOUT_MS, `It took over ${FUNCTION_TIMEOUT_MS} ms.`);
    Promise.resolve(result)
      .then(asAnswer, causeOf)
      .then(resolve)
      .finally(() => clearTimeout(timer));
  });
}

/** The answer of a check that gave something other than `true` or `false`. */
function oddAnswer(check: Check, result: unknown, isAwaited: boolean): Answer | Promise<Answer> {
  if (typeof Object(result).then !== "function") return asAnswer(result);
  if (isAwaited) return withinTime(result as PromiseLike<unknown>);
  // Its rejection must not end the process.
  Promise.resolve(result).catch(() => {});
  return check.isRule ? NOT_AWAITED : "It is async, which only a function in rules may be.";
}

function ask(check: Check, args: unknown, facts: Facts, isAwaited: boolean): Answer | Promise<Answer> {
  try {
    const result = check.predicate.test(args, facts);
    return typeof result === "boolean" ? result : oddAnswer(check, result, isAwaited);
  } catch (error) {
    return causeOf(error);
  }
}

function answerOf(check: Check, args: unknown, facts: Facts): Answer {
  const answers = check.mayBeAsync ? facts.answers : undefined;
  if (!answers) return ask(check, args, facts, false) as Answer;
  const answer = answers.get(check) ?? ask(check, args, facts, true);
  answers.set(check, answer);
  return answer instanceof Promise ? NOT_AWAITED : answer;
}

function resultOf({ name, requirement }: Check, answer: Answer): RuleResult {
  return {
    rule: name,
    requirement,
    passed: answer === true,
    cause: typeof answer === "string" ? answer : undefined,
  };
}

/** Of two failures that need the same answer, each is told and each one's signers are needed. */
function together(first: Decision, second: Decision): Decision {
  const stricter = strictest(first, second);
  if (first.verdict !== second.verdict || first.verdict === "deny") return stricter;
  const causes = [...(first.causes ?? []), ...(second.causes ?? [])];
  const message = first.message.includes(second.message)
    ? first.message
    : `${first.message} ${second.message}`;
  return { ...stricter, message, ...(causes.length > 0 && { causes }) };
}

function failureFor({ name, failure }: Check, cause: false | string): Decision {
  return cause ? { ...failure, causes: [`${name}: ${cause}`] } : failure;
}

function judgeAll(checks: readonly Check[], args: unknown, facts: Facts): Decision | undefined {
  const { results, skipsRules } = facts;
  let found: Decision | undefined;
  for (let at = 0; at < checks.length; at++) {
    const check = checks[at] as Check;
    if (check.isRule && skipsRules) continue;
    // The short forms all have the tool's signers, so one failure says as much as several.
    const isSettled = found !== undefined && (found.verdict === "deny" || !check.isRule);
    if (isSettled && !results) continue;
    const answer = answerOf(check, args, facts);
    results?.push(resultOf(check, answer));
    if (answer === true || isSettled) continue;
    const failure = failureFor(check, answer);
    found = found ? together(found, failure) : failure;
  }
  return found;
}

/** What `judgeAll` comes to when there are only short forms, and nobody wants each check's result. */
function firstFailure(checks: readonly Check[], args: unknown, facts: Facts): Decision | undefined {
  for (let at = 0; at < checks.length; at++) {
    const check = checks[at] as Check;
    const answer = ask(check, args, facts, false) as Answer;
    if (answer !== true) return failureFor(check, answer);
  }
  return undefined;
}

export function compileRules(tool: ToolPolicy, keyPath: KeyPath): CompiledRules {
  const paths: string[][] = [];
  const rules = (tool.rules ?? []).map((rule, index) =>
    compileRule(rule, tool, [...keyPath, "rules", index], paths),
  );
  const denying = (check: Check): boolean => check.failure.verdict === "deny";
  // Those that deny come first, so that the first failure among them is final.
  const checks = [
    ...shortForms(tool, "allow", keyPath),
    ...rules.filter(denying),
    ...shortForms(tool, "autoApprove", keyPath),
    ...rules.filter((check) => !denying(check)),
  ];
  const hasRules = rules.length > 0;
  return {
    paths,
    hasFunction: rules.some(({ mayBeAsync }) => mayBeAsync),
    judgeOr:
      (passed) =>
      (args, facts = NO_FACTS) =>
        (hasRules || facts.results ? judgeAll(checks, args, facts) : firstFailure(checks, args, facts)) ??
        passed,
  };
}

/** `decide`, again each time that it has met an async function, until it meets none that has not answered. */
export async function decideAwaiting<Result>(
  decide: (facts: Facts) => Result,
  given: Facts,
): Promise<Result> {
  const answers: NonNullable<Facts["answers"]> = new Map();
  const facts = { now: new Date(), ...given, answers };
  for (;;) {
    facts.results?.splice(0);
    const result = decide(facts);
    const waiting = [...answers].filter(([, answer]) => answer instanceof Promise);
    if (waiting.length === 0) return result;
    for (const [check, answer] of waiting) answers.set(check, await answer);
  }
}
