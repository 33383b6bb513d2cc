// What a tool's code is, when it is not a closure. Types only.

/** A file whose default export is the tool. */
export interface ModuleJob {
  kind: "module";
  file: string;
  /** It keeps nothing from call to call, so one child can serve several seals. */
  stateless?: boolean;
}

export interface ShellCommand {
  command: string;
  stdin?: string;
}

/** A shell command, made from a call's final arguments. */
export interface CommandJob {
  kind: "command";
  /** Used when the rule names none. */
  workspaceRoot: string | undefined;
  toCommand(args: Record<string, unknown>): ShellCommand;
}

export type IsolatedJob = ModuleJob | CommandJob;

/** The second argument of an isolated module's default export. */
export interface IsolatedContext {
  /** The absolute path of the policy's `workspaceRoot`, if it has one. */
  workspaceRoot: string | undefined;
  /** callseal's `home`, then the policy file if there is one. A tool must keep out of both. */
  protectedPaths: readonly string[];
}
