import { isRecord, ownValue } from "../../verify/arguments.js";
import { isGlob } from "../load/globs.js";
import { isNameable, type Role, riskByName, roleOf } from "../roles.js";
import { type Policy, RISKS, type Risk, type ToolPolicy } from "../types.js";

export interface DescribedTool {
  name: string;
  description?: string | undefined;
  /** A JSON Schema. */
  inputSchema?: unknown;
  /** MCP's hints. */
  annotations?: object | undefined;
}

/** One tool's entry, with what its reader should know. It has no policy when none can be written. */
export interface Draft {
  name: string;
  policy?: ToolPolicy;
  notes: string[];
}

/** A reserved name that no host has, so every URL is refused until a person lists real domains. */
export const NO_DOMAIN = "example.invalid";
export const UNNAMEABLE_TOOL = "Left out, and so denied: a policy cannot name this tool exactly.";
const MAX_DEPTH = 4;

interface DraftArgument {
  name: string;
  role: Role;
  optional: boolean;
}

export function isNameableTool(name: string): boolean {
  return name !== "" && name !== "__proto__" && !isGlob(name);
}

/** The schema itself, its alternatives and its items. */
function formsOf(schema: unknown, depth = 0): Record<string, unknown>[] {
  if (!isRecord(schema) || depth > MAX_DEPTH) return [];
  const inner = [schema.anyOf, schema.oneOf, schema.allOf, schema.items].flat();
  return [schema, ...inner.flatMap((each) => formsOf(each, depth + 1))];
}

function findRoles(
  tool: string,
  schema: unknown,
  parents: string[],
  optionalParent: boolean,
): DraftArgument[] {
  if (parents.length > MAX_DEPTH) return [];
  return formsOf(schema).flatMap(({ properties, required }) =>
    Object.entries(isRecord(properties) ? properties : {}).flatMap(([key, member]): DraftArgument[] => {
      if (!isNameable(key)) return [];
      const optional = optionalParent || !(Array.isArray(required) && required.includes(key));
      const forms = formsOf(member);
      if (!forms.some((form) => [form.type].flat().includes("string") && !form.enum))
        return findRoles(tool, member, [...parents, key], optional);
      const role = forms.some(({ format }) => format === "uri") ? "urls" : roleOf(tool, key);
      return role ? [{ name: [...parents, key].join("."), role, optional }] : [];
    }),
  );
}

function riskByHints(annotations: unknown): Risk | undefined {
  const hint = (name: string): unknown => ownValue(annotations, name);
  if (hint("readOnlyHint") === true) return hint("openWorldHint") === true ? "network" : "read";
  if (hint("destructiveHint") === false) return "write";
  return hint("destructiveHint") === true || hint("readOnlyHint") === false ? "destructive" : undefined;
}

/** The highest risk that anything suggests, and why. A URL raises a risk, but cannot vouch for an unknown tool. */
export function suggestRisk(tool: DescribedTool, roles: readonly Role[]): [risk: Risk, note: string] {
  const signs: [Risk | undefined, string][] = [
    [riskByHints(tool.annotations), "its annotations"],
    [riskByName(tool.name), "its name"],
    [roles.includes("command") ? "code_exec" : undefined, "its command argument"],
  ];
  if (signs.every(([risk]) => !risk))
    return [
      "destructive",
      "Nothing says what it does, so a person signs each call. Lower the risk if you can.",
    ];
  if (roles.includes("urls")) signs.push(["network", "its URL argument"]);
  const rank = ([risk]: (typeof signs)[number]): number => (risk ? RISKS.indexOf(risk) : -1);
  const [risk, source] = signs.reduce((highest, sign) => (rank(sign) > rank(highest) ? sign : highest));
  return [risk as Risk, `The risk is a guess from ${source}.`];
}

export function draftTool(tool: DescribedTool): Draft {
  const { name } = tool;
  if (!isNameableTool(name)) return { name, notes: [UNNAMEABLE_TOOL] };
  const byName = new Map(findRoles(name, tool.inputSchema, [], false).map((each) => [each.name, each]));
  const found = [...byName.values()];
  const roles = found.map(({ role }) => role);
  const [risk, why] = suggestRisk(tool, roles);
  const policy: ToolPolicy = { risk };
  const notes = [...(tool.description ? [tool.description] : []), why];
  for (const field of ["paths", "urls", "destinations"] as const) {
    const listed = found.filter(({ role }) => role === field);
    if (listed.length > 0) policy[field] = listed.map((each) => each.name + (each.optional ? "?" : ""));
  }
  if (policy.urls) {
    policy.allowedDomains = [NO_DOMAIN];
    notes.push("Every URL is refused until you list your own domains.");
  }
  const command = found.find(({ role }) => role === "command");
  if (command) {
    Object.assign(policy, { command: command.name, commands: { "*": "passkey" } });
    notes.push('A person signs each command until you list programs, as in "git status": allow.');
  } else if (risk === "code_exec") policy.approval = "passkey";
  if (risk === "code_exec") notes.push("It runs only as an isolatedTool, or with runner: external.");
  return { name, policy, notes };
}

export function policyOf(drafts: readonly Draft[], workspaceRoot: string): Policy {
  const entries = drafts.flatMap(({ name, policy }) => (policy ? [[name, policy] as const] : []));
  const needsRoot = entries.some(([, { paths, command }]) => paths || command);
  return { version: 1, ...(needsRoot && { workspaceRoot }), tools: Object.fromEntries(entries) };
}
