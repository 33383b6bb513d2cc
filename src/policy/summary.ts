// A tool's `summary`: one sentence for the person who is asked. The policy writes its words, and the model only values.
import { argumentValues } from "../verify/arguments.js";
import { printableJson } from "../visible.js";
import { type KeyPath, Problem } from "./load/problem.js";

const MAX_VALUE_LENGTH = 200;
const PIECE = /\{\{|\}\}|\{([^{}]*)\}|[{}]/g;
const ARGUMENT = /^[^\s.?[\]]+(\.[^\s.?[\]]+)*$/;
/** An id, an amount or a mail address. It has no room for a second word, and cannot end the sentence. */
const ONE_WORD = /^(?=.{1,64}$)[a-z\d]+([@.+_-][a-z\d]+)*$/i;
/** What could be read as the closing quote. */
const QUOTE_LIKE =
  /(?!["'])[\p{Quotation_Mark}\u02ba\u02dd\u02ee\u02f6\u05f4\u2032-\u2037\u275b-\u275e\u3003]|'(?=')/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

export interface Summary {
  argumentNames: string[];
  fill(args: unknown): string;
}

/** Right-to-left letters would otherwise swap places with the numbers and punctuation that follow them. */
const isolated = (text: string): string => (RIGHT_TO_LEFT.test(text) ? `${text}\u200e` : text);

/** A value as it stands in a sentence: one plain word, or else JSON on one line, whose end is plain to see. */
export function shownValue(value: unknown): string {
  if (value === undefined) return "(not given)";
  if (typeof value === "string" && ONE_WORD.test(value)) return value;
  const whole = typeof value === "string" ? value : JSON.stringify(value);
  const more = whole.length - MAX_VALUE_LENGTH;
  const json = printableJson(JSON.stringify(more > 0 ? whole.slice(0, MAX_VALUE_LENGTH) : value)).replace(
    QUOTE_LIKE,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return isolated(more > 0 ? `${json} (and ${more} more characters)` : json);
}

export function compileSummary(template: string, keyPath: KeyPath): Summary {
  const argumentNames: string[] = [];
  for (const [piece, name] of template.matchAll(PIECE)) {
    if (name !== undefined && ARGUMENT.test(name)) argumentNames.push(name);
    else if (piece !== "{{" && piece !== "}}") {
      const advice = "Write an argument's name in braces, as in {amount}, and {{ or }} for a brace itself.";
      throw new Problem(keyPath, `${JSON.stringify(piece)} names no argument. ${advice}`);
    }
  }
  return {
    argumentNames,
    fill: (args) =>
      template.toWellFormed().replace(PIECE, (piece, name: string | undefined) => {
        if (name === undefined) return piece.slice(1);
        const values = argumentValues(args, name);
        return shownValue(values.length > 1 ? values : values[0]);
      }),
  };
}
