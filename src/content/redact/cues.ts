import { endianness } from "node:os";

const BIG_ENDIAN = endianness() === "BE";
const CHUNK = 16_384;

/**
 * One quick pass that lists, in order, each place where a word of either list may start. Words have three
 * or more ASCII characters. Patterns are then tried at these places only: searching the whole text with
 * them takes several times as long.
 */
export function cueFinder(
  firstWords: readonly string[],
  secondWords: readonly string[],
): (text: string) => [number[], number[]] {
  // The hot loop uses only constants of this closure: V8 folds those, but not the variables of a built module.
  /** Five bits of each of three characters, which also folds letter case. */
  const trigram = (pair: number, third: number): number => ((pair & 0x1f1f) << 5) | (third & 31);

  /** Each chunk is copied here, one byte a character, and read two at a time. */
  const pairs = new Uint16Array(CHUNK / 2 + 1);
  const bytes = Buffer.from(pairs.buffer);
  const hits = new Uint16Array(CHUNK / 2);

  // The pass looks at every second place, so it meets a word at its first character or at its second.
  const table = new Uint8Array(1 << 18);
  const mark = (key: number, bit: number): void => {
    table[key] = (table[key] ?? 0) | bit;
  };
  for (const [list, words] of [firstWords, secondWords].entries()) {
    for (const word of words) {
      const [a = 0, b = 0, c = 0, d] = Buffer.from(word);
      mark(trigram(a | (b << 8), c), 1 << (2 * list));
      for (const last of d === undefined ? Array(32).keys() : [d])
        mark(trigram(b | (c << 8), last), 2 << (2 * list));
    }
  }

  /** A hit's bits, less those that the word's other trigram rules out: far cheaper than a pattern that fails. */
  const confirm = (before: number, pair: number, next: number): number => {
    const earlier = table[trigram((before & 0xff) | (pair << 8), pair >> 8)] as number;
    const later = table[trigram((pair >> 8) | (next << 8), next >> 8)] as number;
    return (table[trigram(pair, next)] as number) & (((earlier & 0b0101) << 1) | ((later & 0b1010) >> 1));
  };

  /** The hot loop, unrolled. Fills `hits` and returns their number. One past the end matches no pattern. */
  const sift = (end: number): number => {
    let count = 0;
    let pair = pairs[0] as number;
    for (let at = 0; at < end; at += 4) {
      const b = pairs[at + 1] as number;
      const c = pairs[at + 2] as number;
      const d = pairs[at + 3] as number;
      const next = pairs[at + 4] as number;
      if (table[trigram(pair, b)] !== 0) hits[count++] = at;
      if (table[trigram(b, c)] !== 0) hits[count++] = at + 1;
      if (table[trigram(c, d)] !== 0) hits[count++] = at + 2;
      if (table[trigram(d, next)] !== 0) hits[count++] = at + 3;
      pair = next;
    }
    return count;
  };

  return (text) => {
    const first: number[] = [];
    const second: number[] = [];
    for (let offset = 0; offset < text.length; offset += CHUNK) {
      const length = bytes.write(text.slice(offset, offset + bytes.length), "latin1");
      if (BIG_ENDIAN) bytes.swap16();
      const count = sift((length - 1) >> 1);
      for (let hit = 0; hit < count; hit++) {
        const pair = hits[hit] as number;
        const at = offset + 2 * pair;
        const bits = confirm(text.charCodeAt(at - 1), pairs[pair] as number, pairs[pair + 1] as number);
        if (bits & 2) first.push(at - 1);
        if (bits & 1) first.push(at);
        if (bits & 8) second.push(at - 1);
        if (bits & 4) second.push(at);
      }
    }
    return [first, second];
  };
}

/** Visits a sticky pattern's matches at the given places. The visitor returns where to go on from. */
export function eachMatchAt(
  places: readonly number[],
  pattern: RegExp,
  text: string,
  visit: (match: RegExpExecArray, end: number) => number,
): void {
  let from = 0;
  for (const place of places) {
    if (place < from) continue;
    pattern.lastIndex = place;
    const match = pattern.exec(text);
    if (match) from = visit(match, pattern.lastIndex);
  }
}
