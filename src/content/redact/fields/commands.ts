// Passwords that a program takes under a flag whose name says nothing.

import { endOfMatch, type SecretSpan } from "../spans.js";
import { isSecretValue } from "../values.js";
import { readLiteral } from "./field-value.js";

const FLAGS: Readonly<Record<string, string>> = {
  mysql: " -p",
  mariadb: " -p",
  sshpass: " -p ?",
  curl: String.raw` (?:-u ?|--user )(?:\\{0,7}["'])?[\w.@+-]{1,128}:`,
};

export const PROGRAMS: readonly string[] = Object.keys(FLAGS);

/** Stops at the next program's name, so no text is read twice. */
const OTHER_ARGUMENTS = String.raw`(?:(?!${PROGRAMS.join("|")}|\\n)[^\r\n|;&]){0,512}?`;
const BEFORE_PASSWORD = new RegExp(
  Object.entries(FLAGS)
    .map(([program, flag]) => `${program}[a-z]{0,8}(?= )${OTHER_ARGUMENTS}${flag}`)
    .join("|"),
  "y",
);
/** In `docker run --name mysql -p3306:3306` the flag is another program's. */
const PORTS = /^\d+:\d+$/;

/** The password in the command whose program's name starts at `at`. Returns where it stopped reading. */
export function readCommandPassword(text: string, at: number, found: SecretSpan[]): number {
  const flagEnd = endOfMatch(BEFORE_PASSWORD, text, at);
  if (flagEnd < 0) return at + 1;
  const { start, end, value } = readLiteral(text, flagEnd);
  if (!PORTS.test(value) && isSecretValue("password", value)) found.push({ start, end, family: "field" });
  return end;
}
