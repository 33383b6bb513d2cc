export interface DiffLine {
  change: "same" | "removed" | "added";
  text: string;
}

/** Pairs of lines that one page may compare. Past it, a changed stretch shows as removed and added whole. */
export const MAX_COMPARISONS = 4_000_000;

/** Each line keeps its line break, so that a change of line ending shows too. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function marked(change: DiffLine["change"], lines: string[]): DiffLine[] {
  return lines.map((text) => ({ change, text }));
}

/** Keeps a longest common subsequence. */
function align(before: string[], after: string[]): DiffLine[] {
  const width = after.length + 1;
  const lengths = new Uint16Array((before.length + 1) * width);
  const common = (old: number, next: number): number => lengths[old * width + next] ?? 0;
  for (let old = before.length - 1; old >= 0; old--) {
    for (let next = after.length - 1; next >= 0; next--) {
      lengths[old * width + next] =
        before[old] === after[next]
          ? common(old + 1, next + 1) + 1
          : Math.max(common(old + 1, next), common(old, next + 1));
    }
  }
  const lines: DiffLine[] = [];
  let next = 0;
  before.forEach((text, old) => {
    while (next < after.length && after[next] !== text && common(old, next + 1) > common(old + 1, next)) {
      lines.push({ change: "added", text: after[next++] ?? "" });
    }
    const kept = after[next] === text;
    lines.push({ change: kept ? "same" : "removed", text });
    if (kept) next++;
  });
  return lines.concat(marked("added", after.slice(next)));
}

export function lineDiff(oldText: string, newText: string, comparisons: { left: number }): DiffLine[] {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [removed, added] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const cost = removed.length * added.length;
  const affordable = cost <= comparisons.left;
  if (affordable) comparisons.left -= cost;
  return marked("same", before.slice(0, head)).concat(
    affordable ? align(removed, added) : marked("removed", removed).concat(marked("added", added)),
    marked("same", before.slice(before.length - tail)),
  );
}
