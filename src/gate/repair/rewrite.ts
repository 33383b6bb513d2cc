// Respells near-JSON token by token, in one pass. It adds no value and no closing bracket, so what was cut off
// stays cut off, and the strict parser has the last word on the grammar.
import type { RepairRule } from "./rules.js";

/** No model writes this many. The tokens of a huge text would take many times its memory. */
const MAX_TOKENS = 1_000_000;
const SPACE = /[ \t\r\n]+/y;
/** Without the space, `#general` or `//host/share` could be a value that lacks its quotes. */
const COMMENT = /(?:\/\/|#)(?=\s)[^\r\n]*|\/\*[\s\S]*?\*\//y;
const WORD = /[\w$.+-]+/y;
const NAME = /^[A-Za-z_$][\w$]*$/;
const OPENING = /^(?:(```[A-Za-z]*\s+)?([\w.-]+)\(|([^{}[\]()"=]*)\{)/;
const FENCE = /```[A-Za-z]*/g;
/** After the object, these could be more arguments, or a second thought about one. */
const MORE_THAN_PROSE = /^\s*,|[{}[\]()"=:\d]/;
/** Before the object, this makes it the last of several arguments. */
const NAMED_VALUE = /:\s*\S/;
const PYTHON = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);
const BEFORE_VALUE = new Set(["{", "[", ",", ":"]);

class Rewriter {
  readonly rules = new Set<RepairRule>();
  readonly tokens = ["{"];
  readonly #text: string;
  readonly #isCall: boolean;
  #depth = 1;
  at: number;

  constructor(text: string, start: number, isCall: boolean) {
    this.#text = text;
    this.#isCall = isCall;
    this.at = start;
  }

  run(): void {
    while (this.#depth > 0) {
      if (this.tokens.length > MAX_TOKENS) throw new Error("The text is too long to repair.");
      this.#match(SPACE);
      const character = this.#text[this.at];
      if (character === undefined) throw new Error("The text is cut off.");
      if (character === '"' || character === "'") this.#string(character);
      else if (this.#match(COMMENT)) this.rules.add("comment");
      else {
        const word = this.#match(WORD);
        if (word) this.tokens.push(word);
        else this.#punctuation(character);
      }
    }
  }

  #punctuation(given: string): void {
    const inCall = this.#isCall && this.#depth === 1;
    const character = inCall ? ({ "=": ":", ")": "}", "}": "?" }[given] ?? given) : given;
    if (!"{}[],:".includes(character)) throw new Error("The text is not JSON.");
    this.at++;
    this.#respellLastWord(character === ":");
    if (character === "{" || character === "[") this.#depth++;
    if (character === "}" || character === "]") {
      this.#depth--;
      if (this.tokens.at(-1) === "," && !BEFORE_VALUE.has(this.tokens.at(-2) ?? "{")) {
        this.tokens.pop();
        this.rules.add("trailing_comma");
      }
    }
    this.tokens.push(character);
  }

  #respellLastWord(isKey: boolean): void {
    const last = this.tokens.length - 1;
    const word = this.tokens[last] ?? "";
    const literal = PYTHON.get(word);
    if (literal && !isKey) {
      this.tokens[last] = literal;
      this.rules.add("python_literal");
    } else if (isKey && !literal && NAME.test(word)) {
      this.tokens[last] = `"${word}"`;
      if (!this.#isCall || this.#depth > 1) this.rules.add("unquoted_key");
    }
  }

  #string(quote: string): void {
    const start = ++this.at;
    while (this.#text[this.at] !== quote) {
      if (this.at >= this.#text.length) throw new Error("The text is cut off.");
      this.at += this.#text[this.at] === "\\" ? 2 : 1;
    }
    const body = this.#text.slice(start, this.at++);
    if (quote === "'") this.rules.add("single_quotes");
    this.tokens.push(`"${quote === "'" ? body.replace(/\\.|"/g, requote) : body}"`);
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.#text)?.[0];
    if (found) this.at = pattern.lastIndex;
    return found;
  }
}

function requote(piece: string): string {
  if (piece === '"') return '\\"';
  return piece === "\\'" ? "'" : piece;
}

function wrappingRules(before: string, after: string): RepairRule[] {
  const [opened, closed] = [before, after].map((part) => part.match(FENCE)?.length ?? 0);
  if (opened !== closed) throw new Error("The code fence is not closed.");
  if (MORE_THAN_PROSE.test(after)) throw new Error("More follows the arguments.");
  if (NAMED_VALUE.test(before.replace(FENCE, ""))) throw new Error("More precedes the arguments.");
  const rules: RepairRule[] = opened ? ["fence"] : [];
  return `${before} ${after}`.replace(FENCE, "").trim() ? [...rules, "prose"] : rules;
}

/** Throws an error that says what is wrong and never quotes the text. */
export function rewrite(given: string, tool: string): { tokens: string[]; rules: RepairRule[] } {
  const text = given.trim();
  const [opening, fence, callee, prose] = OPENING.exec(text) ?? [];
  if (opening === undefined) throw new Error("The text is not a JSON object.");
  if (callee !== undefined && callee !== tool) throw new Error("The text calls another tool.");
  const rewriter = new Rewriter(text, opening.length, callee !== undefined);
  if (callee) rewriter.rules.add("function_call");
  rewriter.run();
  const around = wrappingRules(fence ?? prose ?? "", text.slice(rewriter.at));
  return { tokens: rewriter.tokens, rules: [...around, ...rewriter.rules] };
}
