import { resolve } from "node:path";
import { sha256 } from "#crypto";
import { withoutOptionalMark } from "../verify/arguments.js";
import { canonicalJson } from "../verify/canonical.js";
import { type Decision, denial } from "./decide/decision.js";
import { closureDenial, isJail, runnerOf } from "./decide/isolation.js";
import { compileJudge } from "./decide/judge.js";
import { limitKey } from "./decide/limits.js";
import { pathGuard } from "./decide/paths.js";
import { type CompiledTerms, compileTerms } from "./decide/terms.js";
import { compileUntrusted, type UntrustedTerms } from "./decide/untrusted.js";
import { approvalOf, checkContradictions } from "./load/contradictions.js";
import { Problem } from "./load/problem.js";
import type { Facts } from "./rules/facts.js";
import { compileRemember, type Remembering } from "./rules/remember.js";
import { compileRules, kindsRead } from "./rules/rules.js";
import { compileSummary, type Summary } from "./summary.js";
import { exceeds, type Policy, type Risk, type Runner, type ToolKind, type ToolPolicy } from "./types.js";

/** One tool's policy, compiled, with defaults filled in. */
export interface Rule extends CompiledTerms, UntrustedTerms {
  risk: Risk;
  /** The policy's runner, raised to the least that this kind of tool gets. */
  runner: Runner;
  image: string | undefined;
  retries: number;
  /** Absolute. */
  workspaceRoot: string | undefined;
  allowedDomains: readonly string[];
  privateHosts: readonly string[];
  /** What else its sandbox or container may read. Absolute. */
  readOnly: readonly string[];
  /** callseal's `home` and the policy file, which no tool may reach. Absolute; they may not exist. */
  protectedPaths: readonly string[];
  /** SHA-256 of everything that governs this tool. Functions count by their source text. */
  hash: string;
  timeoutMs: number;
  /** For a tool that turns out to run a graph, whose steps have limits of their own. */
  graphTimeoutMs: number;
  maxInputBytes: number;
  maxOutputBytes: number;
  approvalTimeoutMs: number;
  parallelSafe: boolean;
  idempotent: boolean;
  cacheTtlMs: number | undefined;
  /** True when the verdict is "allow" whatever the arguments, with no limits. */
  unconditional: boolean;
  /** Why no call can run, whatever its arguments. */
  standingDenial: Decision | undefined;
  /** Whether it has `limits`. */
  limited: boolean;
  /** The arguments that conditions, expressions, paths, URLs, destinations, secrets, limits and `command` mention. */
  argumentNames: readonly string[];
  /** The names in `paths` and in `urls`, without their `?`. */
  pathArguments: readonly string[];
  urlArguments: readonly string[];
  /** The names in `destinations` and in `urls`, without their `?`. */
  recipientArguments: readonly string[];
  commandArgument: string | undefined;
  /** For each secret that the tool may receive, the arguments that may hold its handle. */
  secrets: Readonly<Record<string, readonly string[]>>;
  /** Whether what only looks like a secret is masked in its results. */
  redact: boolean;
  /** Whether it has `rules`, and whether they may read `seen`. */
  hasRules: boolean;
  readsSeen: boolean;
  /** The kinds of `seen` that its expressions name, and whether any names `user`. */
  kindsRead: readonly string[];
  readsUser: boolean;
  remember: readonly Remembering[];
  trustedFields: readonly string[];
  summary?: Summary;
  editable: readonly string[];
  /** A rule that reads a fact which is not given fails. */
  decide(args: unknown, facts?: Facts): Decision;
}

export const DEFAULT_OUTPUT_BYTES = 100_000;
/** Long enough for a build or a test run. */
const COMMAND_TIMEOUT_MS = 600_000;

export type RulesByKind = Readonly<Record<ToolKind, Rule>>;

/** What applies to every tool. */
export interface Scope extends Pick<Policy, "workspaceRoot" | "maxRisk" | "capabilities"> {
  /** The folder that relative roots start from. */
  base: string;
  home: string;
  policyFile: string | undefined;
}

function neededCapabilities({
  capabilities,
  risk,
  paths,
  urls,
  allowedDomains,
}: ToolPolicy): readonly string[] {
  const inferred = [
    paths && (risk === "read" ? "filesystem.read" : "filesystem.write"),
    (urls || allowedDomains || risk === "network") && "network",
    risk === "code_exec" && "code.exec",
  ];
  return capabilities ?? inferred.filter((name) => typeof name === "string");
}

/** Why no call of this tool can run, whatever its arguments. */
function standingDenial(tool: ToolPolicy, { maxRisk, capabilities }: Scope): Decision | undefined {
  if (exceeds(tool.risk, maxRisk)) {
    return denial(
      "risk_ceiling",
      `This tool's risk, ${tool.risk}, is above the policy's maxRisk, ${maxRisk}.`,
    );
  }
  const missing = capabilities && neededCapabilities(tool).filter((name) => !capabilities.includes(name));
  if (missing?.length) {
    return denial(
      "missing_capability",
      `This tool needs ${missing.join(", ")}, which the policy does not grant.`,
    );
  }
  return undefined;
}

function rootOf(tool: ToolPolicy, entry: string, scope: Scope): string | undefined {
  const root = tool.workspaceRoot ?? scope.workspaceRoot;
  if (root) return resolve(scope.base, root);
  if (!tool.paths) return undefined;
  throw new Problem(["tools", entry, "paths"], "set workspaceRoot, at the top level or on this tool.");
}

function hashOf({ examples: _, ...tool }: ToolPolicy, root: string | undefined, scope: Scope): string {
  const governing = { tool, root, maxRisk: scope.maxRisk, capabilities: scope.capabilities };
  const json = JSON.stringify(governing, (_key, value) => (typeof value === "function" ? `${value}` : value));
  return sha256(canonicalJson(JSON.parse(json)));
}

function argumentNamesOf(
  {
    allow = {},
    autoApprove = {},
    paths = [],
    urls = [],
    destinations = [],
    secrets = {},
    limits = [],
    editable = [],
    command,
  }: ToolPolicy,
  read: string[][],
): string[] {
  const conditioned = [allow, autoApprove].flatMap((each) =>
    typeof each === "function" ? [] : Object.keys(each),
  );
  const summed = limits.flatMap((limit) => ("sum" in limit ? [limit.sum] : []));
  return [
    ...new Set([
      ...conditioned,
      ...[...paths, ...urls, ...destinations].map(withoutOptionalMark),
      ...Object.values(secrets).flat(),
      ...summed,
      ...editable,
      ...read.flatMap(([variable, ...fields]) =>
        variable === "args" && fields.length > 0 ? [fields.join(".")] : [],
      ),
      ...(command ? [command] : []),
    ]),
  ];
}

function checkExamples(tool: ToolPolicy, entry: string, decide: Rule["decide"]): void {
  tool.examples?.forEach(({ args, user, seen, now, verdict }, index) => {
    const found = decide(args, { user, seen, now: now ? new Date(now) : undefined });
    if (found.verdict === verdict) return;
    const message = `the example expects "${verdict}", but the verdict is "${found.verdict}". ${[found.message, ...(found.causes ?? [])].join(" ")}`;
    throw new Problem(["tools", entry, "examples", index], message);
  });
}

/** Compiles the entry named `entry`, whose shape is already checked, and runs its examples. */
export function compileRule(tool: ToolPolicy, entry: string, scope: Scope): RulesByKind {
  checkContradictions(tool, ["tools", entry]);
  const { risk, cache } = tool;
  const readOnly = risk === "read";
  const workspaceRoot = rootOf(tool, entry, scope);
  const keyPath = ["tools", entry];
  const [rules, remember] = [compileRules(tool, keyPath), compileRemember(tool, keyPath)];
  const limitKeys = (tool.limits ?? []).flatMap(({ by }, index) =>
    by ? limitKey(by, [...keyPath, "limits", index, "by"]) : [],
  );
  const read = [rules, ...remember, ...limitKeys].flatMap(({ paths }) => paths);
  const summary =
    tool.summary === undefined ? undefined : compileSummary(tool.summary, [...keyPath, "summary"]);
  const guardPath =
    workspaceRoot === undefined ? undefined : pathGuard({ ...scope, root: workspaceRoot, readOnly });
  const refusal = standingDenial(tool, scope);
  const decider = (jailed: boolean): Rule["decide"] => {
    const judge = compileJudge(tool, entry, rules, guardPath, jailed);
    return refusal ? (): Decision => refusal : judge;
  };
  const decideUnjailed = decider(false);
  const decideJailed = tool.command ? decider(true) : decideUnjailed;
  const decideAs = (kind: ToolKind): Rule["decide"] =>
    isJail(runnerOf(tool, kind)) ? decideJailed : decideUnjailed;
  checkExamples(tool, entry, decideAs("module"));
  const restricted =
    refusal ||
    tool.allow ||
    tool.rules ||
    tool.autoApprove ||
    tool.paths ||
    tool.urls ||
    tool.command ||
    tool.destinations ||
    (tool.afterUntrusted ?? "allow") !== "allow" ||
    tool.limits?.length;
  const shared: Omit<Rule, "runner" | "decide" | "timeoutMs" | keyof UntrustedTerms> = {
    risk,
    image: tool.image,
    retries: tool.retries ?? 0,
    workspaceRoot,
    allowedDomains: tool.allowedDomains ?? [],
    privateHosts: tool.privateHosts ?? [],
    readOnly: (tool.readOnly ?? []).map((path) => resolve(scope.base, path)),
    protectedPaths: scope.policyFile ? [scope.home, scope.policyFile] : [scope.home],
    hash: hashOf(tool, workspaceRoot, scope),
    graphTimeoutMs: tool.timeoutMs ?? 86_400_000,
    maxInputBytes: tool.maxInputBytes ?? 1_000_000,
    maxOutputBytes: tool.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES,
    approvalTimeoutMs: tool.approvalTimeoutMs ?? 3_600_000,
    parallelSafe: tool.parallelSafe ?? readOnly,
    idempotent: tool.idempotent ?? readOnly,
    cacheTtlMs: cache === true ? 60_000 : (cache || undefined)?.ttlMs,
    unconditional: !restricted && approvalOf(tool) === "none",
    standingDenial: refusal,
    limited: Boolean(tool.limits?.length),
    argumentNames: [...new Set([...argumentNamesOf(tool, read), ...(summary?.argumentNames ?? [])])],
    summary,
    hasRules: tool.rules !== undefined,
    readsSeen: rules.hasFunction || read.some(([variable]) => variable === "seen"),
    kindsRead: kindsRead(read),
    readsUser: read.some(([variable]) => variable === "user"),
    remember,
    trustedFields: [...(tool.trustedFields ?? [])],
    editable: [...(tool.editable ?? [])],
    pathArguments: (tool.paths ?? []).map(withoutOptionalMark),
    urlArguments: (tool.urls ?? []).map(withoutOptionalMark),
    recipientArguments: [...(tool.destinations ?? []), ...(tool.urls ?? [])].map(withoutOptionalMark),
    commandArgument: tool.command,
    secrets: Object.assign(Object.create(null), structuredClone(tool.secrets)),
    redact: tool.redact ?? true,
    ...compileTerms(tool, tool.paths && workspaceRoot),
  };
  const ruleAs = (kind: ToolKind, denied?: Decision): Rule =>
    Object.freeze({
      // With the spread first, V8 gives each rule a shape of its own, which slows every read of one.
      decide: decideAs(kind),
      runner: runnerOf(tool, kind),
      ...shared,
      timeoutMs: tool.timeoutMs ?? (kind === "command" ? COMMAND_TIMEOUT_MS : 30_000),
      ...compileUntrusted(tool, runnerOf(tool, kind)),
      ...(denied && { unconditional: false, standingDenial: denied, decide: () => denied }),
    });
  return {
    closure: ruleAs("closure", refusal ?? closureDenial(tool)),
    module: ruleAs("module"),
    command: ruleAs("command"),
  };
}
