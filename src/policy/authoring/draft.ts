import { isRecord, ownValue } from "../../verify/arguments.js";
import { isGlob } from "../load/globs.js";
import { isNameable, type Role, roleOf, wordsOf } from "../roles.js";
import { type Policy, RISKS, type Risk, type ToolPolicy } from "../types.js";
import { isRecipient, signsOf } from "./effects.js";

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
const QUERIES = /^query$|\b(db|database|postgres|\w*sql\w*) query\b|\bquery (db|database|postgres|\w*sql)/;
const ACTION = /^(action|operation|op|method|mode|command)$/i;
const SWITCH = /^(delete|remove|mark|send|save|create|update|overwrite|notify)$/;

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

/** `forms` are those of an argument that holds text. */
function roleBySchema(tool: string, key: string, forms: Record<string, unknown>[]): Role | undefined {
  const has = (field: string, pattern: RegExp): boolean =>
    forms.some((form) => typeof form[field] === "string" && pattern.test(form[field]));
  if (has("format", /^(uri|url)$/)) return "urls";
  if (has("format", /^(date|time)/)) return undefined;
  const named = roleOf(tool, key);
  if (named && named !== "destinations") return named;
  if (has("description", /^(the |an? )?(absolute |relative |full )?(file |directory )?path (to|of) /i))
    return "paths";
  if (has("description", /^(the |an? )?(full )?url (to|of) /i)) return "urls";
  const receives = has("format", /email$/) || has("description", /^(the )?(recipient|payee)s?\b(?!'s name)/i);
  return receives || isRecipient(tool, key) ? "destinations" : undefined;
}

function membersOf(schema: unknown): [string, Record<string, unknown>[]][] {
  return formsOf(schema)
    .flatMap(({ properties }) => Object.entries(isRecord(properties) ? properties : {}))
    .map(([key, member]) => [key, formsOf(member)]);
}

/** What a caller can ask the tool to do: `action: "delete"`, `mark_as_read: true`. */
function optionsIn(schema: unknown): string[] {
  return membersOf(schema).flatMap(([key, forms]) => {
    if (forms.some(({ type }) => type === "boolean")) return SWITCH.test(wordsOf(key)[0] ?? "") ? [key] : [];
    return ACTION.test(key) ? forms.flatMap((form) => [form.enum ?? []].flat().map(String)) : [];
  });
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
      const role = roleBySchema(tool, key, forms);
      return role ? [{ name: [...parents, key].join("."), role, optional }] : [];
    }),
  );
}

function riskByHints(annotations: unknown): Risk | undefined {
  const hint = (name: string): unknown => ownValue(annotations, name);
  if (hint("readOnlyHint") === true) return hint("openWorldHint") === true ? "network" : "read";
  if (hint("destructiveHint") === true) return "destructive";
  return hint("destructiveHint") === false ? "write" : undefined;
}

/** The highest risk that anything suggests, and why. A URL raises a risk, but cannot vouch for an unknown tool. */
export function suggestRisk(tool: DescribedTool, roles: readonly Role[]): [ToolPolicy, note: string] {
  const hinted = riskByHints(tool.annotations);
  const isHintedRead = ownValue(tool.annotations, "readOnlyHint");
  // A statement can do anything, whatever the tool is called.
  const takesSql =
    QUERIES.test(wordsOf(tool.name).join(" ")) ||
    membersOf(tool.inputSchema).some(
      ([key, forms]) => /sql/i.test(key) || forms.some(({ description }) => /\bSQL\b/.test(`${description}`)),
    );
  const mayWrite = isHintedRead === false || (takesSql && !isHintedRead);
  const signs: [Risk | undefined, string][] = [
    [hinted, "its annotations"],
    ...signsOf({ ...tool, options: optionsIn(tool.inputSchema) }, isHintedRead === true),
    [roles.includes("command") ? "code_exec" : undefined, "its command argument"],
  ];
  if (signs.every(([risk]) => !risk || (mayWrite && risk === "read")))
    return [
      { risk: "write", approval: "passkey" },
      "Nothing says what it changes, so a person signs each call. Remove approval if you can.",
    ];
  if (roles.includes("urls")) signs.push(["network", "its URL argument"]);
  const rank = ([risk]: (typeof signs)[number]): number => (risk ? RISKS.indexOf(risk) : -1);
  const [risk, source] = signs.reduce((highest, sign) => (rank(sign) > rank(highest) ? sign : highest));
  return [{ risk: risk as Risk }, `The risk is a guess from ${source}.`];
}

export function draftTool(tool: DescribedTool): Draft {
  const { name } = tool;
  if (!isNameableTool(name)) return { name, notes: [UNNAMEABLE_TOOL] };
  const byName = new Map(findRoles(name, tool.inputSchema, [], false).map((each) => [each.name, each]));
  const found = [...byName.values()];
  const roles = found.map(({ role }) => role);
  const [policy, why] = suggestRisk(tool, roles);
  const { risk } = policy;
  const notes = [...(tool.description ? [tool.description] : []), why];
  for (const field of ["paths", "urls", "destinations"] as const) {
    // A read sends nothing to anybody: an address among its arguments is a filter.
    if (field === "destinations" && risk === "read") continue;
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
