// The shell's own commands that run text, set variables or change what a name means.

import type { Handler } from "./effects.js";
import { findOption, parseOptions } from "./options.js";
import { setVariableIn } from "./variables.js";
import { couldBe, couldStartWith, isKnown, type Word } from "./words.js";

export function joinWords(words: readonly Word[]): Word {
  const text = words.map((word) => word.text).join(" ");
  return words.every(isKnown) ? { text } : { text, start: "" };
}

/** `naming` is the option whose value is a variable's name. */
function setter(spec: string, operandsAreNames: boolean, naming?: string): Handler {
  return (args, reader, name) => {
    const { options, operands } = parseOptions(args, spec, reader, name);
    for (const [option, value] of options) if (option === naming && value) setVariableIn(value, reader);
    if (operandsAreNames) for (const word of operands) setVariableIn(word, reader);
  };
}

// Without -i and -n, which make a later value run as arithmetic or name another variable.
const declare: Handler = (args, reader, name) => {
  const { operands } = parseOptions(args, "-f -F -g -l -p -r -u -x", reader, name);
  for (const word of operands) {
    setVariableIn(word, reader);
    // If the variable is a list, a value in parentheses is expanded once more.
    const mayBeList = isKnown(word) ? word.text.includes("=(") : name !== "export";
    if (mayBeList) reader.unreadable(`gives ${name} a value that it may expand again`);
  }
};

/** `-v name[…]` runs its subscript as arithmetic. */
const test: Handler = (args, reader, name) => {
  const risky = (word: Word, index: number): boolean => {
    const after = args[index + 1];
    if (word.many) return couldBe(word, "-v");
    return couldBe(word, "-v") && after !== undefined && (!isKnown(after) || after.text.includes("["));
  };
  if (args.some(risky)) reader.unreadable(`gives ${name} a word that it may run as arithmetic`);
};

const trap: Handler = (args, reader, name) => {
  const [action] = parseOptions(args, "-l -p", reader, name).operands;
  if (action && args[0]?.text !== "-") reader.script(action);
};

const command: Handler = (args, reader, name) => {
  const parsed = parseOptions(args, "-p -v -V", reader, name);
  if (!findOption(parsed, "-v", "-V")) reader.run(parsed.operands);
};

const set: Handler = (args, reader) => {
  const end = args.findIndex((word) => isKnown(word) && word.text === "--");
  const changesReading = (word: Word): boolean =>
    isKnown(word) ? /^(-\w*[kH]|keyword|hist)/.test(word.text) : couldStartWith(word, "-");
  if (args.slice(0, end < 0 ? undefined : end).some(changesReading)) {
    reader.unreadable("may change how the shell reads later commands");
  }
};

const opaque: Handler = (_args, reader, name) =>
  reader.unreadable(`uses ${name}, which can run commands that its text does not show`);
const changeFolder: Handler = (_args, reader) => reader.changeFolder();
const readLines = setter("-t -d= -n= -O= -s= -u=", true);

export function each(names: string, handler: Handler): Record<string, Handler> {
  return Object.fromEntries(names.split(" ").map((name) => [name, handler]));
}

export const BUILTINS: Record<string, Handler> = {
  ...each(". source alias bind compgen complete enable fc hash jobs let shopt", opaque),
  ...each("declare typeset local export readonly", declare),
  ...each("cd pushd popd", changeFolder),
  ...each("test [", test),
  ...each("mapfile readarray", readLines),
  command,
  set,
  trap,
  eval: (args, reader) => reader.script(joinWords(args.slice(args[0]?.text === "--" ? 1 : 0))),
  getopts: ([, variable], reader) => variable && setVariableIn(variable, reader),
  printf: setter("-v=", false, "-v"),
  read: setter("-e -r -s -a= -d= -i= -n= -N= -p= -t= -u=", true, "-a"),
  unset: setter("-f -n -v", true),
  wait: setter("-f -n -p=", false, "-p"),
};
