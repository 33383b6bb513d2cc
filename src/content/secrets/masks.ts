// What each conversation's masks stand for, and where they came from. This is in memory alone, and no seal owns it,
// so a seal for each request finds the masks of the last.
import { LRUCache } from "lru-cache";
import { maskId } from "./handles.js";
import { linksAround } from "./links.js";
import type { Masked } from "./redactor.js";

const MAX_MASKS = 10_000;
const MAX_CONVERSATION_SIZE = 4_000_000;
const MAX_TOTAL_SIZE = 64_000_000;
const MAX_VALUE_LENGTH = 65_536;
const MAX_LINKS = 2000;
const MAX_MOVED = 200;
/** About what a mask and a link's hash take, in characters. */
const [MASK_SIZE, LINK_SIZE] = [300, 64];
/** A shorter password is often a word that is also used for other things. */
export const MIN_DISTINCTIVE_LENGTH = 10;

/** The numbers that a reading tool puts before the lines of a key. */
const LINE_NUMBER = /(?<=\n) *\d+(?:\t|: )/g;

export interface Mask {
  family: string;
  /** Undefined for a form of a registered secret, which only its own file gives back. */
  value: string | undefined;
  /** For a person: "the result of get_invoice". */
  source: string;
  /** The tools that returned it. */
  tools: Set<string>;
  /** The hashes of the URLs that it was part of. */
  links: Set<string>;
  /** The model has put it somewhere, and so may have chosen any place where it is seen from then on. */
  moved: boolean;
}

export function isJson(text: string): boolean {
  if (!/^\s*[[{"]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function unescaped(seen: string): string {
  try {
    return JSON.parse(`"${seen}"`);
  } catch {
    return seen;
  }
}

class Book {
  /** By id, the least recently seen first. */
  readonly masks = new Map<string, Mask>();
  /** Values, each with its family. */
  readonly moved = new Map<string, string>();
  size = MASK_SIZE;

  put(id: string, mask: Mask): void {
    this.masks.set(id, mask);
    this.size += sizeOf(mask);
    for (const oldest of this.masks.keys()) {
      if (this.masks.size <= MAX_MASKS && this.size <= MAX_CONVERSATION_SIZE) break;
      this.take(oldest);
    }
  }

  take(id: string): Mask | undefined {
    const mask = this.masks.get(id);
    if (mask) this.size -= sizeOf(mask);
    this.masks.delete(id);
    return mask;
  }
}

const sizeOf = ({ value = "", links }: Mask): number => MASK_SIZE + value.length + links.size * LINK_SIZE;

function keepLast(items: Set<string> | Map<string, unknown>, count: number): void {
  for (const oldest of items.keys()) {
    if (items.size <= count) break;
    items.delete(oldest);
  }
}

const books = new LRUCache<string, Book>({ maxSize: MAX_TOTAL_SIZE });

export class ConversationMasks {
  readonly #key: string;

  constructor(owner: string, audience: string) {
    this.#key = `${owner}\n${audience}`;
  }

  get(written: string): Mask | undefined {
    return books.get(this.#key)?.masks.get(maskId(written));
  }

  /** Values that may now turn up with no name to give them away, each with its family. */
  get moved(): ReadonlyMap<string, string> | undefined {
    return books.get(this.#key)?.moved;
  }

  /** Notes the masks that were put in `text`, which `tool` returned, or else the application supplied. */
  add(text: string, masked: readonly Masked[], tool: string | undefined): void {
    const discovered = masked.filter(({ span }) => span.handle === undefined);
    if (discovered.length === 0) return;
    const book = books.get(this.#key) ?? new Book();
    const links = linksAround(
      text,
      discovered.map(({ span }) => span),
    );
    let inJson: boolean | undefined;
    const meaningOf = (seen: string, family: string): string => {
      if (seen.includes("\\")) inJson ??= isJson(text);
      const value = inJson ? unescaped(seen) : seen;
      // Copied, because a slice would keep the whole text alive.
      return structuredClone(family === "private-key" ? value.replace(LINE_NUMBER, "") : value);
    };
    for (const { span, handle } of discovered) {
      const { start, end, family, known } = span;
      const id = structuredClone(maskId(handle));
      const mask = book.take(id) ?? {
        family,
        value:
          known || end - start > MAX_VALUE_LENGTH ? undefined : meaningOf(text.slice(start, end), family),
        source: tool === undefined ? "a tool message that the application supplied" : `the result of ${tool}`,
        tools: new Set(),
        links: new Set(),
        moved: false,
      };
      mask.moved ||= span.moved === true;
      if (!mask.moved) {
        if (tool !== undefined) mask.tools.add(tool);
        for (const link of links.get(span) ?? []) mask.links.add(link);
        keepLast(mask.links, MAX_LINKS);
      }
      book.put(id, mask);
    }
    this.#save(book);
  }

  noteMoved(mask: Mask): void {
    mask.moved = true;
    const book = books.get(this.#key);
    if (!book || mask.value === undefined || mask.value.length < MIN_DISTINCTIVE_LENGTH) return;
    book.moved.set(mask.value, mask.family);
    keepLast(book.moved, MAX_MOVED);
  }

  #save(book: Book): void {
    // The cache measures an entry only when it is new.
    books.delete(this.#key);
    books.set(this.#key, book, { size: book.size + this.#key.length });
  }
}
