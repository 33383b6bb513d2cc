import { withoutOptionalMark } from "../../verify/arguments.js";
import { GROUP_NAME, GROUP_NAME_RULE, groupIn } from "../../verify/grant.js";
import { isSandboxed } from "../decide/isolation.js";
import { APPROVALS, type Approval, type Risk, type Tests, type ToolPolicy } from "../types.js";
import { type KeyPath, Problem } from "./problem.js";

function lowestApproval(risk: Risk): Approval {
  if (risk === "read") return "none";
  return risk === "destructive" ? "passkey" : "agent";
}

export function approvalOf({ approval, risk, runner }: ToolPolicy): Approval {
  // Nothing here can see what confines code that runs elsewhere.
  return approval ?? (risk === "code_exec" && runner === "external" ? "passkey" : lowestApproval(risk));
}

function literalsIn(tests: Tests | undefined): unknown[] {
  return tests ? [tests.glob, tests.oneOf, literalsIn(tests.not)].flat() : [];
}

/** Such a literal could never match, which under `not` would let everything through. */
function checkPathLiterals(tool: ToolPolicy, field: "allow" | "autoApprove", keyPath: KeyPath): void {
  const paths = (tool.paths ?? []).map(withoutOptionalMark);
  for (const [name, condition] of Object.entries(tool[field] ?? {})) {
    if (!paths.includes(name.replace(/\.\*$/, "")) || typeof condition === "function") continue;
    const odd = literalsIn(condition).find(
      (literal) => typeof literal === "string" && /^(\/|~\/|\.\.?\/|[a-z]:[/\\])|\/$/i.test(literal),
    );
    if (odd === undefined) continue;
    const advice = 'Paths are judged relative to the workspace root, as in "docs/a.md" or "docs/**".';
    throw new Problem([...keyPath, field, name], `${JSON.stringify(odd)} can never match. ${advice}`);
  }
}

type Refuse = (field: keyof ToolPolicy, message: string) => never;

function checkRunner(tool: ToolPolicy, refuse: Refuse): void {
  const { risk, runner, image } = tool;
  if (risk === "code_exec" && runner === "inProcess") {
    refuse(
      "runner",
      'code_exec cannot run in process. Use "sandbox", or "external" if the tool has its own.',
    );
  }
  if (runner === "container" && !image) refuse("runner", "add image, naming the container's image.");
  if (image && runner !== "container") refuse("image", 'only runner "container" uses an image.');
  if (tool.retries && !(tool.idempotent ?? risk === "read")) {
    refuse("retries", "only reads, and tools with idempotent: true, can be tried again. Remove retries.");
  }
}

function checkReach(tool: ToolPolicy, refuse: Refuse): void {
  const { paths, urls, allowedDomains, privateHosts } = tool;
  const sandboxed = isSandboxed(tool);
  if (urls && !allowedDomains && !privateHosts)
    refuse("urls", 'add allowedDomains. ["*"] allows any public host.');
  if (allowedDomains && !urls && !sandboxed) {
    refuse("allowedDomains", 'add urls, naming the arguments that hold URLs, or set runner to "sandbox".');
  }
  if (privateHosts && !urls && !sandboxed)
    refuse("privateHosts", 'add urls, naming the arguments that hold URLs, or set runner to "sandbox".');
  if (tool.readOnly && !sandboxed && tool.runner !== "container")
    refuse("readOnly", 'only a sandbox or a container takes it. Set runner to "sandbox".');
  if (tool.workspaceRoot && !paths && !tool.command && !sandboxed && tool.runner !== "container") {
    refuse("workspaceRoot", 'add paths, naming the arguments that hold paths, or set runner to "sandbox".');
  }
}

function checkQuorum(
  { approvers, quorum = 1 }: Pick<ToolPolicy, "approvers" | "quorum">,
  refuse: Refuse,
): void {
  const twice = approvers?.find((name, index) => approvers.indexOf(name) !== index);
  if (twice) refuse("approvers", `${JSON.stringify(twice)} is listed twice. Keep one.`);
  const groups = approvers?.flatMap((name) => groupIn(name) ?? []) ?? [];
  const odd = groups.find((name) => !GROUP_NAME.test(name));
  if (odd !== undefined)
    refuse("approvers", `a group's name is ${GROUP_NAME_RULE}, not ${JSON.stringify(odd)}.`);
  if (approvers && groups.length === 0 && quorum > approvers.length) {
    refuse("quorum", `${quorum} people must sign, but approvers names ${approvers.length}.`);
  }
}

function checkRules(tool: ToolPolicy, keyPath: KeyPath): void {
  tool.rules?.forEach((rule, index) => {
    const refuse: Refuse = (field, message) => {
      throw new Problem([...keyPath, "rules", index, field], message);
    };
    const idle = (["approvers", "quorum"] as const).find((field) => rule[field] !== undefined);
    if (idle && rule.else !== "passkey")
      refuse(
        idle,
        rule.else === "confirm"
          ? 'only the call\'s own user confirms it. Use else: "passkey".'
          : 'a call that fails this rule is denied. Add else: "passkey".',
      );
    checkQuorum({ approvers: rule.approvers ?? tool.approvers, quorum: rule.quorum }, refuse);
  });
}

function checkSigners(tool: ToolPolicy, refuse: Refuse): void {
  const idle = (["approvers", "quorum", "grant"] as const).find((field) => tool[field] !== undefined);
  const asksByRule = tool.rules?.some((rule) => rule.else === "passkey");
  const mayAsk =
    asksByRule || tool.autoApprove || tool.command || tool.destinations || tool.afterUntrusted === "passkey";
  if (idle && approvalOf(tool) !== "passkey" && !mayAsk) {
    refuse(idle, 'no call of this tool needs a person. Set approval to "passkey", or add autoApprove.');
  }
  checkQuorum(tool, refuse);
  if (tool.grant && tool.risk === "destructive") {
    refuse("grant", "a person signs each call of a destructive tool. Remove grant.");
  }
}

/** Throws for fields that are each well formed but cannot hold together. */
export function checkContradictions(tool: ToolPolicy, keyPath: KeyPath): void {
  const refuse: Refuse = (field, message) => {
    throw new Problem([...keyPath, field], message);
  };
  const { risk, paths, urls } = tool;
  const lowest = lowestApproval(risk);
  if (APPROVALS.indexOf(approvalOf(tool)) < APPROVALS.indexOf(lowest)) {
    refuse("approval", `a ${risk} tool needs at least "${lowest}". Approval can only be raised.`);
  }
  if (tool.autoApprove && approvalOf(tool) === "passkey") {
    const other = risk === "destructive" ? 'use risk "write"' : 'set approval to "agent"';
    refuse("autoApprove", `every call of this tool needs a passkey. Remove autoApprove, or ${other}.`);
  }
  if (tool.escalateTo === "confirm" && (tool.afterUntrusted === "passkey" || tool.afterUntrusted === "deny"))
    refuse("escalateTo", `afterUntrusted says "${tool.afterUntrusted}". Remove one of the two.`);
  checkRunner(tool, refuse);
  if (tool.cache && risk !== "read" && !(risk === "network" && tool.idempotent)) {
    refuse("cache", "only reads, and network tools with idempotent: true, can be cached. Remove cache.");
  }
  checkReach(tool, refuse);
  if (tool.commands && !tool.command) refuse("commands", "add command, naming the argument that holds it.");
  const confined = [...(paths ?? []), ...(urls ?? [])].map(withoutOptionalMark);
  const twice = confined.find((name, index) => confined.indexOf(name) !== index);
  if (twice) refuse(urls ? "urls" : "paths", `"${twice}" is listed twice in paths and urls. Keep one.`);
  checkSigners(tool, refuse);
  checkRules(tool, keyPath);
  checkPathLiterals(tool, "allow", keyPath);
  checkPathLiterals(tool, "autoApprove", keyPath);
}
