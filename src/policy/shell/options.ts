import type { Reader } from "./effects.js";
import { couldStartWith, isKnown, quote, type Word } from "./words.js";

export interface Parsed {
  /** Each option as written, such as "-I" or "--replace", with its value. */
  options: [name: string, value: Word | undefined][];
  operands: readonly Word[];
}

/**
 * Splits off the options before the first operand. `spec` lists them, separated by spaces: "-u=" takes
 * a value, and "-i?" takes one only when it is attached. Any other option makes the command unreadable.
 */
export function parseOptions(args: readonly Word[], spec: string, reader: Reader, program: string): Parsed {
  const listed = new Set(spec.split(" "));
  const options: Parsed["options"] = [];
  let next = 0;

  /** Returns whether the option used up the rest of its word. */
  function take(name: string, attached: Word | undefined): boolean {
    const takesValue = listed.has(`${name}=`);
    if (!takesValue && !listed.has(`${name}?`)) {
      if (!listed.has(name)) reader.unreadable(`gives ${program} the unfamiliar option ${quote(name)}`);
      options.push([name, undefined]);
      return false;
    }
    const value = attached ?? (takesValue ? args[next++] : undefined);
    if (value?.many) reader.unreadable(`gives ${program} a value that may split into several words`);
    options.push([name, value]);
    return true;
  }

  for (let word = args[0]; word && couldStartWith(word, "-"); word = args[next]) {
    if (!isKnown(word)) reader.unreadable(`gives ${program} a word that is only known when it runs`);
    const { text } = word;
    if (!text.startsWith("-")) break;
    next++;
    if (text === "--") break;
    const from = (at: number): Word | undefined => (at < text.length ? { text: text.slice(at) } : undefined);
    if (text.startsWith("--")) {
      const equals = text.indexOf("=");
      if (equals < 0) take(text, undefined);
      else take(text.slice(0, equals), { text: text.slice(equals + 1) });
    } else {
      for (let at = 1; at < text.length; at++) if (take(`-${text[at]}`, from(at + 1))) break;
    }
  }
  return { options, operands: args.slice(next) };
}

export function findOption({ options }: Parsed, ...names: string[]): Parsed["options"][number] | undefined {
  return options.findLast(([name]) => names.includes(name));
}
