function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 0; row < a.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < b.length; column++) {
      const replace = (above[column] as number) + (a[row] === b[column] ? 0 : 1);
      current.push(Math.min(replace, (above[column + 1] as number) + 1, (current[column] as number) + 1));
    }
    above = current;
  }
  return above[b.length] as number;
}

const fold = (word: string): string =>
  word
    .slice(0, 64)
    .toLowerCase()
    .replace(/[\s_-]/g, "");

/** The choice that `word` is most likely a slip for, if any is near. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  const typed = fold(word);
  const ranked = choices
    .map((choice) => ({ choice, distance: editDistance(typed, fold(choice)) }))
    .sort((a, b) => a.distance - b.distance);
  const near = ranked.find(({ distance }) => distance <= (typed.length > 3 ? 2 : 1));
  const overlapping = ranked.find(
    ({ choice }) => fold(choice).includes(typed) || typed.includes(fold(choice)),
  );
  return (near ?? (typed.length > 2 ? overlapping : undefined))?.choice;
}

const withoutDigits = (word: string): string => word.replace(/\d/g, "");

/** Stricter than `nearest`: they differ in case, separators, one letter or one swap, and not as two real names do. */
export function isSlipFor(word: string, choice: string): boolean {
  const [a, b] = [fold(word), fold(choice)];
  if (a === b) return word !== choice;
  if (Math.min(a.length, b.length) < 3 || Math.abs(a.length - b.length) > 1) return false;
  if (withoutDigits(a) === withoutDigits(b) || a.replaceAll("get", "set") === b.replaceAll("get", "set"))
    return false;
  const at = [...a].findIndex((letter, index) => letter !== b[index]);
  const swapped = a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2);
  return swapped === b || editDistance(a, b) === 1;
}
