// What is known of a command's words before it runs.
import type { CommandArgument, WordPart } from "unbash";

export interface Word {
  /** The text without its quotes, with `UNKNOWN` in place of each expansion. */
  text: string;
  /** Set when the word is only settled at run time: the text that it is sure to start with. */
  start?: string;
  /** Whether it may turn into several words, or none. */
  many?: boolean;
}

/** Itself an expansion, so the text around it can be parsed again as a script. */
const UNKNOWN = "$_";
export const ANY_WORDS: Word = { text: UNKNOWN, start: "", many: true };

export const isKnown = (word: Word): boolean => word.start === undefined;

export function couldBe({ text, start }: Word, literal: string): boolean {
  return start === undefined ? text === literal : literal.startsWith(start);
}

export function couldStartWith(word: Word, prefix: string): boolean {
  return (word.start ?? word.text).startsWith(prefix) || couldBe(word, prefix);
}

/** `/bin/RM` starts rm too, where file names ignore case. */
export function programName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1).toLowerCase();
}

/** The word once a program such as xargs has put its input in place of `mark`. */
export function withPlaceholder(word: Word, mark: string): Word {
  const at = word.text.indexOf(mark);
  return at < 0 ? word : { ...word, start: (word.start ?? word.text).slice(0, at) };
}

function append(word: Word, part: WordPart, quoted: boolean): void {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      word.text += part.value;
      return;
    case "DoubleQuoted":
    case "LocaleString":
      for (const inner of part.parts) append(word, inner, true);
      return;
    case "ProcessSubstitution":
      word.text += "/dev/fd/63";
      return;
    case "Glob":
    case "ExtendedGlob":
    case "BraceExpansion":
      word.start ??= word.text;
      word.text += UNKNOWN;
      word.many = true;
      return;
    default:
      word.start ??= word.text;
      word.text += UNKNOWN;
      if (!quoted || (part.type !== "CommandExpansion" && part.text.includes("@"))) {
        Object.assign(word, { start: "", many: true });
      }
  }
}

export function joinParts(parts: readonly WordPart[]): Word {
  const word: Word = { text: "" };
  for (const part of parts) append(word, part, false);
  return word;
}

export function toWord(node: CommandArgument): Word {
  if (node.type === "Assignment") {
    const value = node.value.type === "Word" ? toWord(node.value) : ANY_WORDS;
    const text = `${node.name}=${value.text}`;
    return isKnown(value) ? { text } : { text, start: `${node.name}=` };
  }
  const word = node.parts ? joinParts(node.parts) : { text: node.value };
  return node.text.startsWith("~") && word.start !== "" ? { ...word, start: "/" } : word;
}

/** Short and plain, because it ends up in messages for models, terminals and pages. */
export function quote(text: string): string {
  return `"${text.slice(0, 60).replace(/[^ -~]/g, "?")}${text.length > 60 ? "…" : ""}"`;
}
