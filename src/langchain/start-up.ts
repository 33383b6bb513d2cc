// Holds a policy's names against the tools, as soon as a seal has them. One policy may serve several agents, and tools
// may come later, so only what is surely a mistake throws. None of this guards a call: the gate checks each again.
import { Runnable } from "@langchain/core/runnables";
import { CallsealError } from "../errors.js";
import { ruleFor } from "../gate/check/admit.js";
import { misnamedArguments, type Rule } from "../policy/index.js";
import { isSlipFor, nearest } from "../suggest.js";
import { printable } from "../visible.js";
import type { SealContext } from "./seal-context.js";
import { mayTransform } from "./tool/parse.js";
import { acceptedBy } from "./tool/provider-arguments.js";
import { describeTool } from "./tool/with-policy.js";

const MAX_REMEMBERED = 10_000;
const NO_ENTRY = "It has no policy.";
const LEFT_OUT = "The subagent's policy leaves it out.";

export interface NamedTool {
  name: string;
  schema?: object;
}

/** What a seal has met in all of its agents. */
export class KnownTools {
  readonly byName = new Map<string, NamedTool>();
  /** What an MCP server calls a tool that had to be renamed. */
  readonly aliases = new Set<string>();
  /** The kinds of `seen` that they remember. */
  readonly kinds = new Set<string>();
  readonly #said = new Set<string>();

  add(tool: NamedTool, rule: Rule | undefined): void {
    if (this.byName.size < MAX_REMEMBERED) this.byName.set(tool.name, tool);
    const { alias } = describeTool(tool);
    if (alias && this.aliases.size < MAX_REMEMBERED) this.aliases.add(alias);
    for (const { kind } of rule?.remember ?? []) this.kinds.add(kind);
  }

  sayOnce(notice: string): void {
    if (this.#said.has(notice) || this.#said.size >= MAX_REMEMBERED) return;
    this.#said.add(notice);
    process.stderr.write(`callseal: ${printable(notice)}\n`);
  }
}

export interface Circumstances {
  /** The application binds the model's tools itself. */
  isToolNode?: boolean;
  /** No other agent shares the seal. */
  isAlone?: boolean;
  /** It runs inside a call that has a user. */
  inheritsUser?: boolean;
  /** The agent is already at work, so a mistake costs it only that tool. */
  isLate?: boolean;
}

const mistake = (message: string): CallsealError => new CallsealError("invalid_policy", printable(message));
const didYouMean = (near: string | undefined): string => (near ? ` Did you mean "${near}"?` : "");

/** The arguments that the rule names, and that the tool's schema can neither take nor make. */
function missingArguments(rule: Rule, tool: NamedTool): string[] {
  const { schema } = tool;
  if (!schema || rule.argumentNames.length === 0) return [];
  try {
    const accepted = acceptedBy(tool as Required<NamedTool>);
    // A tool that takes one value is shown to the policy as taking `input`.
    const takesOneValue = (Object(accepted).type ?? "object") !== "object";
    return misnamedArguments(rule, accepted).filter(
      (name) => !takesOneValue && !mayTransform(schema, name.split(".")[0] as string),
    );
  } catch {
    // It has no JSON Schema, which its calls will report.
    return [];
  }
}

function checkKinds({ policy, tools, gate }: SealContext, name: string, rule: Rule, isAlone = false): void {
  const kinds = [...policy.kinds, ...tools.kinds];
  for (const kind of rule.kindsRead.filter((each) => !kinds.includes(each))) {
    const problem = `The policy of "${name}" reads seen.${kind}, which no tool`;
    const meant = kinds.find((each) => isSlipFor(kind, each));
    if (meant || isAlone) throw mistake(`${problem} remembers.${didYouMean(meant ?? nearest(kind, kinds))}`);
    if (!gate.observes) tools.sayOnce(`${problem} that this seal has met so far remembers.`);
  }
}

/** Throws for a mistake. Else gives the reason why no call of the tool can run, if there is one. */
function checkTool(seal: SealContext, tool: NamedTool, circumstances: Circumstances): string | undefined {
  const { policy, tools } = seal;
  const { name, attached, alias = name } = describeTool(tool);
  const rule = ruleFor(policy, describeTool(tool));
  const hasEntry = policy.entries.has(name) || policy.entries.has(alias);
  if (!hasEntry) {
    const namesTool = (entry: string): boolean =>
      tools.byName.has(entry) || tools.aliases.has(entry) || seal.readyTools.has(entry);
    const slip = [...policy.entries].find((entry) => !namesTool(entry) && isSlipFor(entry, alias));
    const problem = slip && `The policy's entry "${slip}" names none of the tools.${didYouMean(alias)}`;
    if (problem && !rule) throw mistake(problem);
    // A glob or the tool's own policy governs it, which may be what was meant.
    if (problem) tools.sayOnce(problem);
  }
  if (!rule) return seal.isNarrowed ? LEFT_OUT : NO_ENTRY;
  if (rule.standingDenial) return rule.standingDenial.message;
  const [missing] = missingArguments(rule, tool);
  if (missing !== undefined) {
    const taken = Object.keys(Object(acceptedBy(tool as Required<NamedTool>)).properties ?? {});
    const isNested = taken.includes(missing.split(".")[0] as string);
    const advice = isNested ? "" : didYouMean(nearest(missing, taken));
    const problem = `The policy of "${name}" names the argument "${missing}", which the tool does not take.${advice}`;
    if (hasEntry || attached) throw mistake(problem);
    // A glob is written for many tools, and need not fit this one.
    if (!isNested) return problem;
  }
  if (rule.readsUser && !seal.user && !circumstances.inheritsUser)
    throw mistake(`The policy of "${name}" reads user, but the seal has no "user" option.`);
  checkKinds(seal, name, rule, circumstances.isAlone);
  return undefined;
}

/** Throws invalid_policy for a mistake. Gives the tools that can never run, and names each once on standard error. */
export function checkTools(
  seal: SealContext,
  given: readonly object[],
  circumstances: Circumstances = {},
): Set<object> {
  const unable = new Map<NamedTool, string>();
  const attempt = (tool: NamedTool, check: (asRun: NamedTool) => unknown): void => {
    try {
      const why = check(seal.asRun?.(tool) ?? tool);
      if (typeof why === "string") unable.set(tool, why);
    } catch (error) {
      if (!circumstances.isLate || !(error instanceof CallsealError)) throw error;
      unable.set(tool, error.message);
    }
  };
  // Anything else is a provider's own tool, or a description of one that other middleware supplies.
  const tools = given.filter((tool) => Runnable.isRunnable(tool)) as NamedTool[];
  for (const tool of tools)
    attempt(tool, (asRun) => seal.tools.add(asRun, ruleFor(seal.policy, describeTool(asRun))));
  for (const tool of tools) attempt(tool, (asRun) => checkTool(seal, asRun, circumstances));
  if (seal.gate.observes) return new Set();
  const consequence = circumstances.isToolNode ? "do not offer it" : "it is not offered";
  for (const [{ name }, why] of unable)
    if (why !== LEFT_OUT)
      seal.tools.sayOnce(`"${name}" can never run, so ${consequence} to the model. ${why}`);
  return new Set(unable.keys());
}

/** For each of one agent's requests to its model: the tools that can run. A tool is checked when it is first met. */
export function runnableTools(
  seal: SealContext,
): <Tool extends object>(tools: Tool[], inheritsUser: boolean) => Tool[] {
  const canRun = new WeakMap<object, boolean>();
  let isLate = false;
  return (tools, inheritsUser) => {
    const fresh = tools.filter((tool) => !canRun.has(tool));
    if (fresh.length > 0) {
      const unable = checkTools(seal, fresh, { inheritsUser, isLate });
      for (const tool of fresh) canRun.set(tool, !unable.has(tool));
    }
    isLate = true;
    return tools.filter((tool) => canRun.get(tool));
  };
}
