// One quick pass that lists where any of many words may start. Patterns are then tried at these places only:
// searching the whole text with them takes several times as long.
import { endianness } from "node:os";

const BIG_ENDIAN = endianness() === "BE";
const CHUNK = 16_384;
/** A word's first five characters are compared, and the pass reads sixteen at a time. */
const OVERLAP = 16;

const ANY_BYTE = Array.from({ length: 256 }, (_, byte) => byte);

function bytesFor(character: string | undefined): number[] {
  return character ? [character.charCodeAt(0), character.toUpperCase().charCodeAt(0)] : ANY_BYTE;
}

/**
 * The pass reads pairs of characters, so it meets a word at its first character or at its second. Words share eight
 * groups, and a group has a bit for each of those two ways. A pair's entry has the bit in its low half if such a
 * meeting can begin with the pair, and in its high half if it can go on with it.
 */
function markWords(table: Int32Array, lists: readonly (readonly string[])[]): void {
  const marks = lists.flatMap((words, list) =>
    words.flatMap((word, index) => {
      // Any character may follow a short word, which would let too much through for the others in its group.
      const group = 4 * list + Math.min(word.length - 3, 2 + (index % 2));
      return [0, 1, 2, 3].map((at) => ({
        pair: word.slice(at, at + 2),
        bit: 1 << (2 * group + (at % 2) + (at < 2 ? 0 : 16)),
      }));
    }),
  );
  table.fill(marks.reduce((bits, { pair, bit }) => (pair ? bits : bits | bit), 0));
  for (const { pair, bit } of marks.filter((mark) => mark.pair)) {
    for (const first of bytesFor(pair[0])) {
      for (const second of bytesFor(pair[1])) (table[first | (second << 8)] as number) |= bit;
    }
  }
}

/**
 * Lists in order, for each list of words, each place where one may start. It can list other places too.
 * A word has three or more ASCII characters, and a small letter stands for its capital as well.
 */
export function cueFinder(
  firstWords: readonly string[],
  secondWords: readonly string[],
): (text: string) => [number[], number[]] {
  // The hot loop uses only constants of this closure: V8 folds those, but not the variables of a built module.
  // It stops doing so if a second finder is made, which nearly doubles the time.
  const table = new Int32Array(1 << 16);
  markWords(table, [firstWords, secondWords]);
  /** Each chunk is copied here, one byte a character. */
  const pairs = new Uint16Array((CHUNK + OVERLAP) / 2);
  const bytes = Buffer.from(pairs.buffer);
  const hits = new Uint16Array(CHUNK);

  /** The hot loop, unrolled. Fills `hits` with the even places where a word may be met, and returns their number. */
  const sift = (length: number): number => {
    let count = 0;
    let last = 0;
    for (let pair = 0, end = length >> 1; pair <= end; pair += 8) {
      const a = table[pairs[pair] as number] as number;
      const b = table[pairs[pair + 1] as number] as number;
      const c = table[pairs[pair + 2] as number] as number;
      const d = table[pairs[pair + 3] as number] as number;
      const e = table[pairs[pair + 4] as number] as number;
      const f = table[pairs[pair + 5] as number] as number;
      const g = table[pairs[pair + 6] as number] as number;
      const h = table[pairs[pair + 7] as number] as number;
      if (((last << 16) & a) !== 0) hits[count++] = 2 * pair - 2;
      if (((a << 16) & b) !== 0) hits[count++] = 2 * pair;
      if (((b << 16) & c) !== 0) hits[count++] = 2 * pair + 2;
      if (((c << 16) & d) !== 0) hits[count++] = 2 * pair + 4;
      if (((d << 16) & e) !== 0) hits[count++] = 2 * pair + 6;
      if (((e << 16) & f) !== 0) hits[count++] = 2 * pair + 8;
      if (((f << 16) & g) !== 0) hits[count++] = 2 * pair + 10;
      if (((g << 16) & h) !== 0) hits[count++] = 2 * pair + 12;
      last = h;
    }
    return count;
  };

  const view = new DataView(pairs.buffer);
  const entryAt = (at: number): number => table[view.getUint16(at, true)] as number;

  return (text) => {
    const first: number[] = [];
    const second: number[] = [];
    for (let offset = 0; offset < text.length; offset += CHUNK) {
      const length = Math.min(CHUNK, bytes.write(text.slice(offset, offset + bytes.length), "latin1"));
      if (BIG_ENDIAN) bytes.swap16();
      const count = sift(length);
      if (BIG_ENDIAN) bytes.swap16();
      for (let hit = 0; hit < count; hit++) {
        const met = hits[hit] as number;
        for (let at = met > 0 ? met - 1 : 0; at <= met && at < length; at++) {
          // A word that starts here has its group's bits for both ways to meet it.
          const groups =
            entryAt(at) & (entryAt(at + 1) >> 1) & (entryAt(at + 2) >> 16) & (entryAt(at + 3) >> 17);
          if (groups & 0x0055) first.push(offset + at);
          if (groups & 0x5500) second.push(offset + at);
        }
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
  // A program seldom calls this often enough for V8 to optimise it, and until then `for…of` is slow.
  for (let at = 0; at < places.length; at++) {
    const place = places[at] as number;
    if (place < from) continue;
    pattern.lastIndex = place;
    const match = pattern.exec(text);
    if (match) from = visit(match, pattern.lastIndex);
  }
}
