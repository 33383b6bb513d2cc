// Made-up inputs, the same in every run.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "./measure.js";

const WORDS =
  `the order was shipped to our depot and a customer asked for an invoice before noon so we checked
  stock in two warehouses then updated your account with its new delivery date after payment cleared`.split(
    /\s+/,
  );

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Gives whole numbers below a limit. */
export function seeded(seed) {
  let state = seed + 1;
  return (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
}

/** Lines like a ticket system's, with dates, links and quotes. */
export function notes(length, seed = 0) {
  const below = seeded(seed);
  const words = (count) => times(count, () => WORDS[below(WORDS.length)]).join(" ");
  const endings = [
    () => ".",
    () => `: "${words(3)}".`,
    () => ` (https://shop.example.com/orders/${below(1e6)}).`,
    () => `, total=${below(900)}.${below(10)}0 EUR.`,
  ];
  let text = "";
  while (text.length < length)
    text += `2026-03-${10 + below(19)} #${below(1e5)} ${words(6 + below(12))}${endings[below(4)]()}\n`;
  return text.slice(0, length);
}

/** A scratch folder with `files`, given as pairs of path and content. */
export function folderWith(files) {
  const folder = scratchFolder();
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
