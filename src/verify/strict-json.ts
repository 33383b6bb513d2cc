// JSON that every reader takes the same way: no repeated key, and no number that is not finite.
// One linear pass checks the text, and `JSON.parse` then builds the value.
import { CallsealError } from "../errors.js";
import type { Json } from "./canonical.js";

const MAX_DEPTH = 1000;
const SPACE = /[ \t\r\n]*/y;
const WORD = /true|false|null/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const PLAIN_TEXT = /[ !#-[\]-\uffff]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
/** What the rest of the text starts with can say more than what was expected there. */
const PLAINER_CAUSES: [RegExp, string][] = [
  [/^$/, "the text ends too soon"],
  [/^(\/[/*]|#)/, "JSON has no comments"],
  [/^```/, "a code fence is not JSON"],
];

class Checker {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  document(): void {
    this.#value(0);
    this.#skip(SPACE);
    if (this.#at < this.#text.length) this.#fail("more follows the first value");
  }

  #value(depth: number): void {
    if (this.#take("{")) {
      const keys = new Set<string>();
      this.#items("}", depth, () => this.#key(keys));
    } else if (this.#take("[")) this.#items("]", depth);
    else if (this.#take('"')) this.#restOfString();
    else if (!this.#skip(WORD)) this.#number();
  }

  #items(close: string, depth: number, beforeEach?: () => void): void {
    if (depth === MAX_DEPTH) this.#fail(`it is nested more than ${MAX_DEPTH} deep`);
    if (this.#take(close)) return;
    do {
      beforeEach?.();
      this.#value(depth + 1);
    } while (this.#take(","));
    if (!this.#take(close)) this.#fail(`a comma or ${close} is expected`);
  }

  #key(seen: Set<string>): void {
    if (!this.#take('"')) this.#fail("a key in double quotes is expected");
    const start = this.#at - 1;
    this.#restOfString();
    const key: string = JSON.parse(this.#text.slice(start, this.#at));
    if (seen.has(key)) this.#fail("there is a duplicate key", start);
    seen.add(key);
    if (!this.#take(":")) this.#fail("a colon is expected");
  }

  #restOfString(): void {
    do this.#skip(PLAIN_TEXT);
    while (this.#skip(ESCAPE));
    if (this.#text[this.#at] !== '"') this.#fail("a string has a control character or a bad escape");
    this.#at++;
  }

  #number(): void {
    const start = this.#at;
    if (this.#skip(/NaN|-?Infinity/y)) this.#fail("NaN and Infinity are not JSON", start);
    if (!this.#skip(NUMBER)) this.#fail("a value is expected");
    if (!Number.isFinite(Number(this.#text.slice(start, this.#at))))
      this.#fail("a number is too large", start);
  }

  #take(character: string): boolean {
    if (this.#text.charCodeAt(this.#at) <= 32) this.#skip(SPACE);
    if (this.#text[this.#at] !== character) return false;
    this.#at++;
    return true;
  }

  #skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.#text)) return false;
    this.#at = pattern.lastIndex;
    return true;
  }

  #fail(problem: string, at = this.#at): never {
    let [line, lineStart] = [1, 0];
    for (const { index } of this.#text.slice(0, at).matchAll(/\n|\r(?!\n)/g))
      [line, lineStart] = [line + 1, index + 1];
    const rest = this.#text.slice(at);
    const cause = PLAINER_CAUSES.find(([sign]) => sign.test(rest))?.[1] ?? problem;
    throw new CallsealError(
      "invalid_json",
      `Invalid JSON at line ${line}, column ${at - lineStart + 1}: ${cause}.`,
    );
  }
}

/** Throws a `CallsealError` that gives the line and column, and never quotes the text. */
export function parseStrictJson(text: string): Json {
  new Checker(text).document();
  return JSON.parse(text);
}
