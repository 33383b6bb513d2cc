import type { Reader } from "./effects.js";
import { isKnown, quote, type Word } from "./words.js";

// Programs take code and paths from too many variables to list (PATH, LD_PRELOAD, BASH_ENV, GIT_SSH,
// NODE_OPTIONS), so the harmless ones are listed instead. Lower-case names belong to scripts.
const SCRIPTS_OWN = /^(?!npm_|yarn_|pnpm_|\w*_proxy$)([a-z_][a-z\d_]*|[A-Z])$/;
const HARMLESS =
  /^(CI|COLUMNS|DEBUG|FORCE_COLOR|IFS|LANG|LC_[A-Z]+|LINES|NODE_ENV|NO_COLOR|PYTHONUNBUFFERED|TERM|TZ)$/;

export function setVariable(name: string, reader: Pick<Reader, "unreadable">): void {
  if (SCRIPTS_OWN.test(name) || HARMLESS.test(name)) return;
  reader.unreadable(`sets ${quote(name)}, which may change what programs do`);
}

/** For a word that is `name` or `name=value`. */
export function setVariableIn(word: Word, reader: Pick<Reader, "unreadable">): void {
  const [name = "", value] = (word.start ?? word.text).split(/\+?=/, 2);
  if (isKnown(word) || value !== undefined) setVariable(name, reader);
  else reader.unreadable("sets a variable whose name is only known when it runs");
}
