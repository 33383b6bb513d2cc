import type { Word } from "./words.js";

/** Everything that a command would do, as far as its text tells. */
export interface CommandEffects {
  /** Each program with its arguments, wrappers included. */
  programs: (readonly Word[])[];
  /** The targets of redirections. */
  files: { target: Word; writes: boolean }[];
  changesFolder: boolean;
  /** The first thing that could not be read. Completes "It …". */
  unreadable?: string;
}

/** How the code that understands one program reports what that program goes on to do. */
export interface Reader {
  /** The here-document or here-string on standard input. */
  input: Word | undefined;
  run(words: readonly Word[]): void;
  /** `posix` is for a shell that may lack bash's extensions. By default, the current shell runs it. */
  script(source: Word, posix?: boolean): void;
  changeFolder(): void;
  unreadable(what: string): void;
}

export type Handler = (args: readonly Word[], reader: Reader, name: string) => void;
