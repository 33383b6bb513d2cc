// Walks a command's syntax tree and lists what it would do. Nothing is run.

import type { Command, Redirect, SyntaxNode } from "unbash";
import packages from "#packages";
import { withDeadline } from "../decide/deadline.js";
import type { CommandEffects, Reader } from "./effects.js";
import { hiddenBy, variableSetBy } from "./syntax.js";
import { setVariable } from "./variables.js";
import { isKnown, joinParts, programName, toWord, type Word } from "./words.js";
import { HANDLERS } from "./wrappers.js";

export const MAX_NESTING = 32;
const MAX_TREE_DEPTH = 250;
/** The parser takes quadratic time on some unclosed brackets. Shorter text is quick whatever it holds. */
const MAX_UNWATCHED_LENGTH = 1000;
const DEADLINE_MS = 2000;

let unbash: typeof import("unbash") | undefined;

function inputOf({ redirects }: Command): Word | undefined {
  const last = redirects.findLast(({ type }) => type !== "Redirect");
  if (last?.type === "HereString") return last.target && toWord(last.target);
  if (last?.type !== "HereDoc") return undefined;
  return last.body.parts ? joinParts(last.body.parts) : { text: last.body.text };
}

function filesOf({ operator, target }: Redirect): CommandEffects["files"] {
  const copiesDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(target?.text ?? "");
  return !target || copiesDescriptor ? [] : [{ target: toWord(target), writes: operator.includes(">") }];
}

/** Undefined when the command is nested too deeply, or takes too long, to read. */
export function readCommand(command: string): CommandEffects | undefined {
  unbash ??= packages.unbash();
  const { parse, forEachChild } = unbash;
  const effects: CommandEffects = { programs: [], files: [], changesFolder: false };
  let nesting = 0;
  let treeDepth = 0;
  let tooDeep = false;

  function unreadable(what: string): void {
    effects.unreadable ??= what;
  }

  function nested(work: () => void): void {
    tooDeep ||= nesting >= MAX_NESTING;
    nesting++;
    if (!tooDeep) work();
    nesting--;
  }

  function readerFor(posix: boolean, input: Word | undefined): Reader {
    const reader: Reader = {
      input,
      unreadable,
      changeFolder() {
        effects.changesFolder = true;
      },
      script(source, inPosix = posix) {
        if (!isKnown(source)) unreadable("runs a script that is only known when it runs");
        visit(parse(source.text), inPosix);
      },
      run(words) {
        const [program] = words;
        if (!program) return;
        if (!isKnown(program)) return unreadable("starts a program whose name is only known when it runs");
        effects.programs.push(words);
        const name = programName(program.text);
        const handler = HANDLERS.get(name);
        if (handler) nested(() => handler(words.slice(1), reader, name));
      },
    };
    return reader;
  }

  function inspect(node: SyntaxNode, posix: boolean): void {
    const hidden = hiddenBy(node, posix);
    if (hidden) unreadable(hidden);
    const variable = variableSetBy(node);
    if (variable) setVariable(variable, { unreadable });
    if (node.type === "Redirect") effects.files.push(...filesOf(node));
    if (node.type === "Command" && node.name) {
      readerFor(posix, inputOf(node)).run([node.name, ...node.args].map(toWord));
    }
    forEachChild(node, (child) => visit(child, posix));
  }

  function visit(node: SyntaxNode, posix: boolean): void {
    tooDeep ||= treeDepth >= MAX_TREE_DEPTH;
    if (tooDeep) return;
    treeDepth++;
    if (node.type === "Script") nested(() => inspect(node, posix));
    else inspect(node, posix);
    treeDepth--;
  }

  function read(): CommandEffects | undefined {
    visit(parse(command), false);
    return tooDeep ? undefined : effects;
  }

  if (command.includes("\r")) unreadable("has a carriage return, which bash takes as part of a word");
  return command.length > MAX_UNWATCHED_LENGTH ? withDeadline(read, DEADLINE_MS) : read();
}
