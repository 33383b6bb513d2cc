// Programs that start other programs.
import { BUILTINS, each, joinWords } from "./builtins.js";
import type { Handler, Reader } from "./effects.js";
import { find } from "./find.js";
import { findOption, parseOptions } from "./options.js";
import { setVariableIn } from "./variables.js";
import { ANY_WORDS, isKnown, type Word, withPlaceholder } from "./words.js";

/** For a program that runs what follows its options and `ownOperands` more words. */
function prefix(spec: string, ownOperands = 0): Handler {
  return (args, reader, name) => {
    const { operands } = parseOptions(args, spec, reader, name);
    if (operands.slice(0, ownOperands).some((word) => word.many)) {
      reader.unreadable(`gives ${name} a value that may split into several words`);
    }
    reader.run(operands.slice(ownOperands));
  };
}

function runAfterAssignments(words: readonly Word[], reader: Reader): void {
  const first = words.findIndex((word) => !(word.start ?? word.text).includes("="));
  const count = first < 0 ? words.length : first;
  for (const word of words.slice(0, count)) setVariableIn(word, reader);
  reader.run(words.slice(count));
}

const env: Handler = (args, reader, name) => {
  const spec = "-i -0 -v -u= -C= -S= --ignore-environment --null --unset= --chdir= --split-string=";
  const parsed = parseOptions(args, spec, reader, name);
  if (findOption(parsed, "-C", "--chdir")) reader.changeFolder();
  const split = findOption(parsed, "-S", "--split-string")?.[1];
  if (split) {
    reader.unreadable("uses env -S, which splits words by rules of its own");
    reader.script(joinWords([split, ...parsed.operands]));
  } else runAfterAssignments(parsed.operands, reader);
};

const sudo: Handler = (args, reader, name) => {
  const spec = "-b -E -H -k -n -S -v -g= -p= -u= --group= --user= --non-interactive --preserve-env?";
  runAfterAssignments(parseOptions(args, spec, reader, name).operands, reader);
};

const xargs: Handler = (args, reader, name) => {
  const spec =
    "-0 -o -p -r -t -x -a= -d= -E= -I= -L= -n= -P= -s= -e? -i? -l? --null --no-run-if-empty --verbose " +
    "--arg-file= --delimiter= --max-args= --max-chars= --max-procs= --max-lines? --replace?";
  const parsed = parseOptions(args, spec, reader, name);
  const words = parsed.operands.length > 0 ? parsed.operands : [{ text: "echo" }];
  const replace = findOption(parsed, "-I", "-i", "--replace");
  const mark = replace && (replace[1] ?? { text: "{}" });
  if (mark && !isKnown(mark)) reader.unreadable("gives xargs a placeholder that is only known when it runs");
  // Input is appended even with a placeholder, since a later option can cancel that.
  reader.run([...words.map((word) => (mark ? withPlaceholder(word, mark.text) : word)), ANY_WORDS]);
};

const watch: Handler = (args, reader, name) => {
  const parsed = parseOptions(args, "-b -c -e -g -t -x -d? -n= --interval= --no-title", reader, name);
  if (findOption(parsed, "-x")) reader.run(parsed.operands);
  else reader.script(joinWords(parsed.operands), true);
};

const SHELL_OPTIONS = "-c -e -f -l -n -s -u -v -x -o= --login --noprofile --norc";

const shell: Handler = (args, reader, name) => {
  const parsed = parseOptions(args, SHELL_OPTIONS, reader, name);
  const [first] = parsed.operands;
  const settings = parsed.options.flatMap(([, value]) => value ?? []);
  BUILTINS.set?.(settings, reader, name);
  if (first?.text.startsWith("+")) reader.unreadable(`gives ${name} an unfamiliar option`);
  if (!/^(ba|da|a)?sh$/.test(name)) reader.unreadable(`runs ${name}, whose language is not bash`);
  const inline = findOption(parsed, "-c");
  // A script on standard input can consume parts of itself, so reading it can only raise the verdict.
  if (!inline) reader.unreadable(`has ${name} run a script from a file or from its input`);
  const source = inline ? first : reader.input;
  if (source) reader.script(source, name !== "bash");
};

/** Their options are not worked out, but a plain command after them is still judged. */
const unfamiliar: Handler = (args, reader, name) => {
  reader.unreadable(`uses ${name}, which starts other programs`);
  const parsed = parseOptions(args, "-c=", reader, name);
  const source = findOption(parsed, "-c")?.[1];
  if (source) reader.script(source);
  else reader.run(parsed.operands);
};

export const HANDLERS: ReadonlyMap<string, Handler> = new Map(
  Object.entries({
    ...BUILTINS,
    ...each("sh bash dash ash rbash ksh mksh zsh csh tcsh fish", shell),
    ...each("builtin busybox nohup", prefix("")),
    ...each("sudo doas", sudo),
    ...each("chroot chrt flock ionice ltrace nsenter parallel pkexec runuser script", unfamiliar),
    ...each("setpriv sg strace su systemd-run taskset unshare", unfamiliar),
    env,
    find,
    watch,
    xargs,
    exec: prefix("-c -l"),
    nice: prefix("-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    setsid: prefix("-c -f -w --fork --wait"),
    stdbuf: prefix("-e= -i= -o= --error= --input= --output="),
    time: prefix("-p -v -f= --format= --verbose"),
    timeout: prefix("-v -k= -s= --foreground --preserve-status --kill-after= --signal=", 1),
  }),
);
