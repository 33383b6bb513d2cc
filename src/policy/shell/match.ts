// A rule permits only what starts with its exact words, but restricts whatever may mean the same.
import { couldBe, couldStartWith, isKnown, programName, type Word } from "./words.js";

type Test = (word: Word, ruleWord: string) => boolean;

const isOption = (text: string): boolean => /^[-+]./.test(text);

export function startsWith(words: readonly Word[], rule: readonly string[]): boolean {
  return rule.every((text, index) => words[index]?.text === text && isKnown(words[index]));
}

/** `--force` may be cut short or given a value, and the letters of `-rf` may come in any order. */
function hasOption(args: readonly Word[], option: string): boolean {
  const texts = args.map(({ text, start }) => start ?? text);
  if (texts.includes(option)) return true;
  if (option.startsWith("--")) {
    const shortens = (text: string): boolean => text.length > 2 && option.startsWith(text);
    return texts.some((text) => text.startsWith(`${option}=`) || shortens(text));
  }
  const clusters = texts.filter((text) => /^-[^-]/.test(text));
  return [...option.slice(1)].every((letter) => clusters.some((text) => text.includes(letter)));
}

/** After an option, any later word may be the subcommand: only the program knows which take values. */
function hasOperands(args: readonly Word[], operands: readonly string[], matches: Test): boolean {
  let found = 0;
  let afterOption = false;
  for (const word of args) {
    const wanted = operands[found];
    if (wanted === undefined) break;
    if (matches(word, wanted)) {
      if (word.many) return true;
      found++;
      afterOption ||= !isKnown(word);
    } else if (isOption(word.text) || word.many) afterOption = true;
    else if (!afterOption) return false;
  }
  return found === operands.length;
}

/** "maybe" when it depends on a word that is only known at run time. */
export function resembles(words: readonly Word[], rule: readonly string[]): "yes" | "maybe" | "no" {
  if (programName(words[0]?.text ?? "") !== programName(rule[0] ?? "")) return "no";
  const args = words.slice(1);
  const operands = rule.slice(1).filter((text) => !isOption(text));
  const hasOptions = rule.slice(1).every((text) => !isOption(text) || hasOption(args, text));
  if (hasOptions && hasOperands(args, operands, (word, text) => isKnown(word) && word.text === text))
    return "yes";
  const mayBeOption = (word: Word): boolean => !isKnown(word) && couldStartWith(word, "-");
  const mayHaveOperands = hasOperands(
    args,
    operands,
    (word, text) => couldBe(word, text) || mayBeOption(word),
  );
  return mayHaveOperands && (hasOptions || args.some(mayBeOption)) ? "maybe" : "no";
}
