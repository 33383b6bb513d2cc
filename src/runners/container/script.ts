// What the container's first process, a POSIX shell, is told on its standard input.
import { quote } from "../quote.js";

/** Text as one shell word for `printf %b`, which is built in, and so takes any length and can write NUL. */
function escaped(text: string): string {
  return quote(text.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000"));
}

/**
 * Runs the command, kills whatever it left, and ends both streams with the mark and the exit code, so that
 * nobody waits for the engine to take the container down. Input closes only when the owner dies, which ends
 * the command too. The shell's own notices ("Killed") are kept out of the command's stderr.
 */
export function commandScript(command: string, stdin: string, mark: string): string {
  return `{
exec 3<&0 4>&2 2>/dev/null
{ trap '' TERM HUP; read -r _ <&3; kill -9 -1; } &
printf %b ${escaped(stdin)} | (exec $callseal_shell -c -- ${quote(command)} 2>&4 3<&- 4>&-)
code=$?
kill -9 -1
printf '${mark}%03d' $code
printf '${mark}%03d' $code >&4
exit $code
}
`;
}

/**
 * Only a shell that is process 1 has its own process namespace, and may safely kill everything in sight.
 * It chooses the command's shell.
 */
export function readyScript(mark: string): string {
  return `[ $$ = 1 ] || exit
for callseal_shell in /bin/bash /usr/bin/bash /usr/local/bin/bash /bin/sh; do [ -x $callseal_shell ] && break; done
printf ${mark}000; printf ${mark}000 >&2
`;
}
