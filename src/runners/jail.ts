import { CallsealError } from "../errors.js";
import { Lazy } from "../lazy.js";
// What a sandbox and a container have in common.

export interface JailOptions {
  /** The one writable folder, at its real path, and each command's working directory. Without it, only `/tmp` is. */
  workspaceRoot?: string;
  /** More files and folders that commands may read, at their own paths. */
  readOnly?: readonly string[];
  /** Files and folders that stay out of reach even inside the others, such as callseal's `home`. */
  hidden?: readonly string[];
}

export interface ExecOptions {
  /** The default is 30,000. */
  timeoutMs?: number;
  /** Aborting kills the command, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Standard input. Without it, a command that reads gets end-of-file at once. */
  stdin?: string;
  /** How much of each of the two streams is kept. The default is 1,000,000. */
  maxOutputBytes?: number;
  /** In a sandbox, commands with the same name share one `/tmp`. Without it, each gets a fresh one. */
  conversation?: string;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  /** 128 plus the signal's number when the command was killed. */
  exitCode: number;
  timedOut: boolean;
  truncated: boolean;
  /** What the sandbox has to tell, such as a host that it blocked. */
  notes?: string[];
}

/** Runs each shell command in a fresh, confined place. It never keeps the process alive while idle. */
export interface Jail {
  /** Rejects with the code `runner_unavailable`, and how to install one, when this machine cannot confine it. */
  exec(command: string, options?: ExecOptions): Promise<ExecResult>;
  close(): Promise<void>;
}

const probes = new WeakMap<Jail, Map<string, Lazy<void>>>();

/** Makes a `Runner`'s `ready`: `command` has to succeed in the jail once, whichever seal asks. */
export function probe(jail: Jail, command: string, complaint: string): () => Promise<void> {
  const byCommand = probes.get(jail) ?? new Map<string, Lazy<void>>();
  const passed =
    byCommand.get(command) ??
    new Lazy(async () => {
      const { exitCode, stderr } = await jail.exec(command, { maxOutputBytes: 1000 });
      if (exitCode !== 0) throw new CallsealError("runner_unavailable", `${complaint} ${stderr}`.trim());
    });
  probes.set(jail, byCommand.set(command, passed));
  return () => passed.get();
}
