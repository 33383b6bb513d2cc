import { argumentValues } from "../../verify/arguments.js";
import type { ArgumentCheck } from "../decide/confine.js";
import { type Decision, decision, denial, strictest } from "../decide/decision.js";
import type { KeyPath } from "../load/problem.js";
import type { ToolPolicy } from "../types.js";
import { MAX_NESTING, readCommand } from "./read.js";
import { judgeRedirection } from "./redirections.js";
import { compileCommandRules, unreadable } from "./rules.js";

const MAX_LENGTH = 100_000;
const MAX_REDIRECTIONS = 1000;
// Counted before parsing, because the parser is slow on tens of thousands of them.
const OPENER = /[$<>]\(|<</g;
const MAX_OPENERS = 2000;

const CONTAINED = decision("agent", "signature_required", "The command is confined, so the agent signs it.");
const TOO_COMPLEX = denial(
  "invalid_command",
  `The command nests too deeply (the limit is ${MAX_NESTING} scripts or wrappers), takes too long to read, or has over ${MAX_REDIRECTIONS} redirections, or over ${MAX_OPENERS} substitutions and here-documents. Split it.`,
);

/**
 * In a sandbox, a command that cannot be read reaches no more than a script that can. So with no `commands` to
 * enforce, nobody is asked.
 */
function inSandbox(found: Decision | undefined): Decision | undefined {
  return found?.verdict === "passkey" || found === TOO_COMPLEX ? CONTAINED : found;
}

/** Judges the shell command in the argument `name`. Undefined means that it asks for nothing more. */
export function commandJudge(
  name: string,
  commands: ToolPolicy["commands"],
  guardPath: ArgumentCheck | undefined,
  keyPath: KeyPath,
  jailed = false,
): (args: unknown) => Decision | undefined {
  const judgeProgram = compileCommandRules(commands, keyPath);
  const notACommand = denial(
    "invalid_command",
    `"${name}" must be a shell command: text of at most ${MAX_LENGTH} characters, with no null character.`,
  );

  function judge(command: unknown): Decision | undefined {
    if (typeof command !== "string" || command.length > MAX_LENGTH || command.includes("\0"))
      return notACommand;
    if ((command.match(OPENER)?.length ?? 0) > MAX_OPENERS) return TOO_COMPLEX;
    const effects = readCommand(command);
    if (!effects || effects.files.length > MAX_REDIRECTIONS) return TOO_COMPLEX;
    return [
      effects.unreadable === undefined ? undefined : unreadable(effects.unreadable),
      ...effects.programs.map(judgeProgram),
      ...effects.files.map((file) => judgeRedirection(file, effects.changesFolder, guardPath)),
    ].reduce(strictest);
  }

  const judgeOne = jailed && !commands ? (command: unknown) => inSandbox(judge(command)) : judge;
  return (args) => argumentValues(args, name).map(judgeOne).reduce(strictest);
}
