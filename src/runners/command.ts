import { textBudget } from "../content/bound.js";
import type { Rule } from "../policy/index.js";
import { KILLED } from "./capture.js";
import { TimeoutError } from "./in-process.js";
import type { ExecResult, Jail, JailOptions } from "./jail.js";
import { probe } from "./jail.js";
import type { CommandJob } from "./job.js";
import type { Runner } from "./runner.js";

/** An image without bash runs commands under sh, which splits some of them differently. So does bash's POSIX mode. */
const IS_BASH = 'test -n "$BASH_VERSION" && ! shopt -qo posix';

/** The streams share the limit, so that a flood on one cannot push out the other. */
function describeOutput({ stdout, stderr, truncated, notes = [] }: ExecResult, maxBytes: number): string {
  const forErrors = Math.min(
    Buffer.byteLength(stderr),
    Math.max(maxBytes >> 1, maxBytes - Buffer.byteLength(stdout)),
  );
  const output = textBudget(maxBytes - forErrors)(stdout);
  const errors = textBudget(forErrors)(stderr);
  const cut = truncated || output !== stdout || errors !== stderr;
  const parts = [
    ...notes,
    cut &&
      `The output was cut at ${maxBytes} bytes. Print less, or write it to a file and read that in parts.`,
    stdout && `Output:\n${output}`,
    stderr && `Standard error:\n${errors}`,
  ];
  return parts.filter(Boolean).join("\n");
}

export function commandRunner(jailFor: (options: JailOptions) => Jail, rule: Rule, work: CommandJob): Runner {
  const { timeoutMs, maxOutputBytes, workspaceRoot = work.workspaceRoot } = rule;
  const jail = jailFor({ workspaceRoot, readOnly: rule.readOnly });
  return {
    ready:
      rule.commandArgument === undefined
        ? probe(jail, "true", `The ${rule.runner} cannot run a command.`)
        : probe(
            jail,
            IS_BASH,
            `The ${rule.runner} needs bash, since the policy judges commands as bash reads them.`,
          ),
    async run(args, signal, onStart, conversation) {
      const { command, stdin } = work.toCommand(args);
      onStart();
      const result = await jail.exec(command, { stdin, signal, timeoutMs, maxOutputBytes, conversation });
      const output = describeOutput(result, maxOutputBytes);
      if (result.timedOut) throw new TimeoutError(timeoutMs, output);
      const hint = result.exitCode === KILLED ? " (killed, perhaps for using too much memory)" : "";
      return `Exit code: ${result.exitCode}${hint}\n${output || "There was no output."}`;
    },
  };
}
