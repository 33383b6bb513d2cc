import { denial } from "../decide/decision.js";
import { type Matcher, patternMatcher } from "../decide/match.js";
import type { Rule } from "../rule.js";
import { Problem } from "./problem.js";

const MAX_REMEMBERED_NAMES = 10_000;
const MAX_NAME_LENGTH = 256;

interface GlobEntry {
  glob: string;
  matches: Matcher;
  rule: Rule;
}

export function isGlob(entry: string): boolean {
  return /[*?{}[\]]|^!/.test(entry);
}

/** With `*` as the only wildcard, one glob covers another exactly when it matches the other's text. */
function nameMatcher(glob: string): Matcher {
  if (/[?{}[\]]|^!/.test(glob)) {
    throw new Problem(
      ["tools", glob],
      "the only wildcard in a tool name is *. Write one entry for each choice.",
    );
  }
  return patternMatcher(glob.replace(/[\\^$.+()|]/g, "\\$&").replace(/\*+/g, ".*"));
}

/** The order of entries never decides: when no glob is the narrowest, the tool is denied. */
function narrowest(matching: GlobEntry[]): Rule | undefined {
  const [first, ...rivals] = matching.filter((entry) =>
    matching.every((other) => other === entry || !entry.matches(other.glob) || other.matches(entry.glob)),
  );
  if (!first || rivals.every(({ rule }) => rule.hash === first.rule.hash)) return first?.rule;
  const globs = [first, ...rivals].map(({ glob }) => `"${glob}"`).join(" and ");
  const refusal = denial(
    "ambiguous_policy",
    `This tool matches ${globs}. The policy needs an entry with its name.`,
  );
  return {
    ...first.rule,
    unconditional: false,
    argumentNames: [],
    standingDenial: refusal,
    decide: () => refusal,
  };
}

/** Finds the rule for a tool that has no entry under its own name. */
export function globLookup(rules: readonly (readonly [string, Rule])[]): (tool: string) => Rule | undefined {
  const entries = rules.map(([glob, rule]) => ({ glob, rule, matches: nameMatcher(glob) }));
  const remembered = new Map<string, Rule | undefined>();
  return (tool) => {
    if (entries.length === 0 || tool.length > MAX_NAME_LENGTH) return undefined;
    const known = remembered.get(tool);
    if (known || remembered.has(tool)) return known;
    const results = entries.map(({ matches }) => matches(tool));
    if (results.includes(undefined)) return undefined;
    const rule = narrowest(entries.filter((_, index) => results[index]));
    if (remembered.size >= MAX_REMEMBERED_NAMES) remembered.clear();
    remembered.set(tool, rule);
    return rule;
  };
}
