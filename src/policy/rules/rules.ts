// One list of checks for `allow`, `autoApprove` and `rules`. Only `true` passes, and the strictest failure decides.
import { groupIn, type Signers } from "../../verify/grant.js";
import { compileConditions } from "../decide/conditions.js";
import { type Decision, decision, strictest } from "../decide/decision.js";
import type { KeyPath } from "../load/problem.js";
import type { PolicyRule, ToolPolicy } from "../types.js";
import { causeOf, compileExpression } from "./cel.js";
import { type Answer, type Facts, kindsIn, seenAsObjects, strictArguments } from "./facts.js";

const FUNCTION_TIMEOUT_MS = 10_000;
const NOT_AWAITED = "It is async, so only the gate and seal.explain can judge it.";

interface Check {
  name: string;
  requirement: string;
  /** May throw, or give a promise. */
  test(args: unknown, facts: Facts): unknown;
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
  /** Undefined when every check passes. */
  judge(args: unknown, facts: Facts): Decision | undefined;
}

function shortForms(tool: ToolPolicy, field: "allow" | "autoApprove", keyPath: KeyPath): Check[] {
  return compileConditions(tool[field], [...keyPath, field], tool).map(
    ({ test, requirement, isFunction }) => ({
      name: field,
      requirement,
      test: isFunction ? (args, { declares }) => test(strictArguments(args, declares)) : test,
      isRule: false,
      failure:
        field === "allow"
          ? decision("deny", "condition_failed", `The policy says that ${requirement}.`)
          : decision(
              "passkey",
              "outside_auto_approve",
              `To run without a person's approval, ${requirement}.`,
            ),
    }),
  );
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
    const test: Check["test"] = (args, facts) =>
      require({
        args: strictArguments(args, facts.declares),
        user: facts.user as never,
        seen: seenAsObjects(facts),
        now: new Date(facts.now ?? Date.now()),
      });
    return { ...common, test, mayBeAsync: true };
  }
  const expression = compileExpression(
    require,
    ["args", "user", "seen", "now"],
    [...keyPath, "require"],
    "bool",
  );
  paths.push(...expression.paths);
  const [kinds, readsNow] = [kindsRead(expression.paths), expression.reads("now")];
  const test: Check["test"] = (args, facts) =>
    expression.evaluate({
      args,
      user: facts.user,
      seen: kindsIn(facts, kinds),
      now: readsNow ? (facts.now ?? new Date()) : undefined,
    });
  return { ...common, test };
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

function answerOf(check: Check, args: unknown, facts: Facts): Answer {
  const answers = check.mayBeAsync ? facts.answers : undefined;
  let answer = answers?.get(check);
  if (answer === undefined) {
    try {
      const result = check.test(args, facts);
      if (typeof result === "boolean" || typeof Object(result).then !== "function") answer = asAnswer(result);
      else if (answers) answer = withinTime(result as PromiseLike<unknown>);
      else {
        // Its rejection must not end the process.
        Promise.resolve(result).catch(() => {});
        answer = check.isRule ? NOT_AWAITED : "It is async, which only a function in rules may be.";
      }
    } catch (error) {
      answer = causeOf(error);
    }
    answers?.set(check, answer);
  }
  return answer instanceof Promise ? NOT_AWAITED : answer;
}

/** Of two failures that need the same answer, each is told and each one's signers are needed. */
function together(first: Decision | undefined, second: Decision): Decision {
  if (!first) return second;
  const stricter = strictest(first, second);
  if (first.verdict !== second.verdict || first.verdict === "deny") return stricter;
  const causes = [...(first.causes ?? []), ...(second.causes ?? [])];
  const message = first.message.includes(second.message)
    ? first.message
    : `${first.message} ${second.message}`;
  return { ...stricter, message, ...(causes.length > 0 && { causes }) };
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
  return {
    paths,
    hasFunction: rules.some(({ mayBeAsync }) => mayBeAsync),
    judge(args, facts) {
      let found: Decision | undefined;
      for (const check of checks) {
        if (check.isRule && facts.skipsRules) continue;
        // The short forms all have the tool's signers, so one failure says as much as several.
        const isSettled = found !== undefined && (found.verdict === "deny" || !check.isRule);
        if (isSettled && !facts.results) continue;
        const answer = answerOf(check, args, facts);
        const cause = typeof answer === "string" ? answer : undefined;
        facts.results?.push({
          rule: check.name,
          requirement: check.requirement,
          passed: answer === true,
          cause,
        });
        if (answer === true || isSettled) continue;
        found = together(
          found,
          cause ? { ...check.failure, causes: [`${check.name}: ${cause}`] } : check.failure,
        );
      }
      return found;
    },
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
