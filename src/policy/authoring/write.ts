// Drafts as YAML. Names and values are written as JSON, which YAML reads as the same text.
import { printable, printableJson } from "../../visible.js";
import { type Draft, policyOf } from "./draft.js";

const MAX_COMMENT = 300;

/** A policy file may hold a separate accent only as an escape. */
export function quoted(value: unknown): string {
  const json = printableJson(JSON.stringify(value));
  if (json === json.normalize()) return json;
  return json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const comment = (text: string): string => `# ${printable(text.replace(/\s+/g, " "), MAX_COMMENT)}`;
const indented = (line: string): string => `  ${line}`;

function fieldLines([field, value]: [string, unknown]): string[] {
  if (typeof value !== "object" || !value || Array.isArray(value)) return [`${field}: ${quoted(value)}`];
  const members = Object.entries(value).map(([name, member]) => `${quoted(name)}: ${quoted(member)}`);
  return [`${field}:`, ...members.map(indented)];
}

function toolLines({ name, policy, notes }: Draft): string[] {
  if (!policy) return [quoted(name), ...notes].map(comment);
  const fields = Object.entries(policy).flatMap(fieldLines);
  return [...notes.map(comment), `${quoted(name)}:`, ...fields.map(indented)];
}

export function policyYaml(heading: readonly string[], drafts: readonly Draft[], root: string): string {
  const { tools: _, ...top } = policyOf(drafts, root);
  return [
    ...heading.map(comment),
    ...Object.entries(top).flatMap(fieldLines),
    drafts.some(({ policy }) => policy) ? "tools:" : "tools: {}",
    drafts.map((draft) => toolLines(draft).map(indented).join("\n")).join("\n\n"),
    "",
  ].join("\n");
}
