import { diffArrays } from "diff";
import type { VNode } from "preact";
import type { Json } from "../../verify/canonical.js";
import { Notice } from "../ui/parts.js";
import { Text } from "../ui/text.js";

/** Past it, the rules show as removed and added whole. */
const MAX_DIFF_MS = 300;

/** One line for each value, under its whole path, so that a changed line needs no context. */
function linesOf(value: Json, path = ""): string[] {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return path ? [`${path}: ${JSON.stringify(value)}`] : [];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) =>
      linesOf(item, typeof item === "object" ? `${path}[${index}]` : `${path}[]`),
    );
  }
  return entries
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([key, item]) => {
      const name = /^\w+$/.test(key) ? key : JSON.stringify(key);
      return linesOf(item, path ? `${path}.${name}` : name);
    });
}

/** What a delegation's new rules remove and add. */
export function RulesDiff({ before, after }: { before: Json; after: Json }): VNode {
  const [old, next] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(old, next, { timeout: MAX_DIFF_MS }) ?? [
    { removed: true, added: false, value: old },
    { removed: false, added: true, value: next },
  ];
  const pathOf = (line: string): string => line.slice(0, line.indexOf(": "));
  const lines = parts
    .flatMap(({ added, removed, value }) => (added || removed ? value.map((line) => ({ added, line })) : []))
    .sort((a, b) => pathOf(a.line).localeCompare(pathOf(b.line), "en", { numeric: true }))
    .map(({ added, line }) => {
      const Line = added ? "ins" : "del";
      return (
        <Line key={`${added} ${line}`}>
          {added ? "+ " : "− "}
          <Text value={line} />
        </Line>
      );
    });
  // Dropping a whole list looks like allowing less, and allows more.
  const dropped = Object.keys(before ?? {}).filter((name) => !Object.hasOwn(Object(after), name));
  return (
    <section class="rules-diff" aria-label="Changes to the rules">
      <h2>Changes to the rules</h2>
      {lines.length > 0 ? <div>{lines}</div> : <p class="muted">The rules are the same.</p>}
      {dropped.length > 0 && (
        <Notice tone="caution" icon="warning" title="A rule that is left out restricts nothing">
          The new rules leave out <Text value={dropped.join(", ")} />.
        </Notice>
      )}
    </section>
  );
}
