import { builtFile } from "../built-file.js";
import type { Rule } from "../policy/index.js";
import { TimeoutError } from "./in-process.js";
import type { Jail, JailOptions } from "./jail.js";
import { probe } from "./jail.js";
import type { ModuleJob } from "./job.js";
import { filesNeededBy } from "./module-files.js";
import { decodeReply, END, encodeRequest, maxReplyBytes } from "./process/protocol.js";
import { quote } from "./quote.js";
import { CrashError, type Runner } from "./runner.js";

const ENTRY = builtFile("runners/process/once.js");
const MAX_CRASH_TEXT = 2000;

/** Starts Node afresh for each call, in a jail that holds the module's code and the workspace. */
export function jailedModuleRunner(
  jailFor: (options: JailOptions) => Jail,
  rule: Rule,
  { file }: ModuleJob,
): Runner {
  const { timeoutMs, workspaceRoot } = rule;
  const inContainer = rule.runner === "container";
  const node = inContainer ? "node" : quote(process.execPath);
  const readOnly = [
    ...rule.readOnly,
    ...filesNeededBy([ENTRY, file]),
    ...(inContainer ? [] : [process.execPath]),
  ];
  if (rule.risk === "read" && workspaceRoot) readOnly.push(workspaceRoot);
  const jail = jailFor({ readOnly, workspaceRoot });
  // The reply has standard output to itself: what the module prints goes to standard error.
  const command = `exec ${node} ${quote(ENTRY)} ${quote(file)} 3>&1 1>&2`;
  const complaint = `The ${rule.runner} needs Node 20 or later, and the right to read ${file}.`;
  return {
    ready: probe(jail, `${node} --version && test -r ${quote(ENTRY)} && test -r ${quote(file)}`, complaint),
    async run(args, signal, onStart) {
      onStart();
      const options = { stdin: encodeRequest(args, rule), maxOutputBytes: maxReplyBytes(rule) };
      const { stdout, stderr, exitCode, timedOut } = await jail.exec(command, {
        ...options,
        signal,
        timeoutMs,
      });
      if (timedOut) throw new TimeoutError(timeoutMs);
      if (stdout.endsWith(END)) return decodeReply(stdout);
      const lastWords = stderr.slice(-MAX_CRASH_TEXT).toWellFormed();
      throw new CrashError(`The tool's process ended with code ${exitCode}. ${lastWords}`.trim());
    },
  };
}
