// Which secrets in a call's arguments may be left out of what is signed. A person judges what is left, and a model
// can make anything look like a secret. So a value is hidden only where it cannot say what the call does or reaches.
import { findSecrets, isSecretField, type SecretSpan } from "../../content/redact/index.js";
import type { Role } from "../../policy/roles.js";

/** A text in the arguments. */
export interface Place {
  /** Its key, and any other names that it goes by. */
  names: readonly string[];
  role: Role | undefined;
  /** It is an argument of the tool's own, not an entry in one. */
  isTopLevel: boolean;
  /** It is a command that feeds one program's output to another. */
  hasPipe: boolean;
  /** How the call's texts use a shell variable, other than to pass it on as a credential. */
  useOf(variable: string): "whole" | "sliced" | undefined;
}

const LOOK_BACK = 256;
const SECRET_WORD = "(?:key|token|secret|auth|authorization|pass|password|passwd|pwd|credentials?|cookie)";
const AFTER_LABEL = new RegExp(
  String.raw`(?:${SECRET_WORD}\\?["']? ?[=:] ?\\?["']?|bearer |basic |${SECRET_WORD} |-p["']?|(?:-u|--user) ?["']?[\w.@+-]+:)$`,
  "i",
);
const AFTER_PARAMETER = new RegExp(String.raw`[?&#;:][\w.%$-]*${SECRET_WORD}=$`, "i");
const IN_QUOTED_HEADER = /["'][\w-]+: (?:\w+ )?$/;
const ASSIGNED_NAME = /(\w+)["']? ?[=:] ?["']?$/;
const END_OF_WORD = /[\s"'`]|\\n/;
/** Programs whose words are files, hosts or other programs. */
const TAKES_PLACES =
  /(?:^|[\s/])(?:(?:rm|rmdir|mv|cp|ln|cd|tee|chmod|chown|source|scp|rsync) |(?:sudo|env|exec|sh|bash|ssh) +["']?$)/;
const SLACK_HOOK = "https://hooks.slack.com/services/";

/** One word, with nothing in it that starts a command, reads a variable or steps into a folder. */
const INERT = /^(?:[\p{L}\p{N}_@#%^*!?+=~:,.-]|\$\$|\$(?=\d|$))+$/u;
/** Ends as a host's or a file's name does. The last part of a token is longer. */
const DOTTED = /\.(?![\w-]{20}[\w-]*$)[^.]+$|%2[ef]/i;
const USER_INFO = /^[\w%!*+=~^-]+$/;
const PUBLIC_ID = /^A[KS]IA[A-Z\d]{16}$/;
/** A coin's address on Solana, which no form tells from a credential. */
const BASE58 = /^[1-9A-HJ-NP-Za-km-z]{32,44}$/;
const MAX_WORD = 16_384;

/** Its letters and digits change too often to spell words. */
function isJumbled(value: string): boolean {
  const head = value.slice(0, LOOK_BACK);
  return (head.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g)?.length ?? 0) * 3.2 > head.length;
}

/** Not made of words, so that no reader could have judged it. */
function isRandom(value: string): boolean {
  return value.length >= 16 && (/[A-Za-z\d]{20}/.test(value.slice(0, LOOK_BACK)) || isJumbled(value));
}

/** Base64 has slashes, but between them it has runs that no path of words has. */
function isBase64(value: string): boolean {
  if (value.length < 16 || /[^A-Za-z\d+/=]/.test(value)) return false;
  return value.split("/").some((run) => run.length >= 12 && /^.+[A-Z]/.test(run));
}

/** The key's lines. Its markers stay, and so does any other text that was put between them. */
function linesOfKey(text: string, { start, end, family }: SecretSpan): SecretSpan[] {
  const lines: SecretSpan[] = [];
  let last: SecretSpan | undefined;
  for (const { 0: word, index } of text.slice(start, end).matchAll(/\\+[nrt]|[A-Za-z\d+/=]+|[^\s\\]/g)) {
    if (word.startsWith("\\")) continue;
    const isLastLine = last !== undefined && /^[^=]+=+$|^(?=[^/]*$).+[A-Z]/.test(word);
    if (!isBase64(word) && !isLastLine) last = undefined;
    else {
      const from = last?.start ?? start + index;
      if (last) lines.pop();
      last = { start: from, end: start + index + word.length, family };
      lines.push(last);
    }
  }
  return lines;
}

/** A word that is handed to a program: not the program itself, a redirection's file, or what it works on. */
function isHandedOn(before: string): boolean {
  const command = before.split(/[;&|(`\n]/).at(-1) ?? "";
  return /[^\s<>] +["']?$/.test(command) && !TAKES_PLACES.test(command);
}

/** In a command, a word of its own may be a path, a host or a program, and a pipe can make one of any text. */
function isCredentialIn({ hasPipe }: Place, before: string, value: string, isKey: boolean): boolean {
  if (!isRandom(value)) return !/\s["']?$/.test(before) && !hasPipe;
  if (isKey) return AFTER_LABEL.test(before) || (isJumbled(value) && isHandedOn(before));
  return !/\s["']?$/.test(before) || IN_QUOTED_HEADER.test(before);
}

function mayHide(text: string, { start, end, family }: SecretSpan, place: Place): boolean {
  const [before, value] = [text.slice(Math.max(0, start - LOOK_BACK), start), text.slice(start, end)];
  if (value.length > MAX_WORD || PUBLIC_ID.test(value)) return false;
  const isKey = family === "provider-key" || family === "jwt";
  const isWhole = value.length === text.length;
  const names = isWhole ? place.names : [ASSIGNED_NAME.exec(before)?.[1] ?? ""];
  if (names.map(place.useOf).some((use) => use === "sliced" || (use && !isKey))) return false;
  if (isWhole && place.role === undefined && names.some((name) => /pass|pwd/i.test(name)))
    return !(place.isTopLevel ? /\n|:\/\// : /[\s/]/).test(value);

  // What `delete_secret` deletes, and what `swap` buys.
  if ((isKey || names.includes("secret")) && !isRandom(value)) return false;
  if (isWhole && names.includes("token") && BASE58.test(value)) return false;
  if (family === "connection-string") {
    if (!USER_INFO.test(value)) return false;
  } else {
    if (!(INERT.test(value) && !DOTTED.test(value)) && !(value.length >= 32 && isBase64(value))) return false;
    const word = before.split(END_OF_WORD).at(-1) ?? "";
    const isInAddress = place.role === "urls" || /\/|[.@_\\-]$/.test(word) || word.length === LOOK_BACK;
    if (isInAddress && !AFTER_PARAMETER.test(word)) return false;
    if (/^(?:[/@]|\.\w|\\+[^nrt"'\\])/.test(text.slice(end, end + 8))) return false;
  }
  return place.role !== "command" || isCredentialIn(place, before, value, isKey);
}

/** The part of a secret that may be hidden, if any. A Slack hook's first steps say whose it is. */
export function hideable(text: string, span: SecretSpan, place: Place): SecretSpan[] {
  if (place.role === "paths" || place.role === "destinations") return [];
  if (span.family === "private-key") return place.role === undefined ? linesOfKey(text, span) : [];
  if (text.endsWith(SLACK_HOOK, span.start)) {
    const last = /^T\w+\/B\w+\/([A-Za-z\d]{16,})$/.exec(text.slice(span.start, span.end))?.[1];
    return last ? [{ ...span, start: span.end - last.length }] : [];
  }
  if (mayHide(text, span, place)) return [span];
  // A variable's value is read to the end of its line, as in `API_KEY=… node app.js`.
  const { start, family } = span;
  const value = text.slice(start, span.end);
  const inner = findSecrets(value).filter((found) => found.family !== "field");
  const firstWord = text[start - 1] === "=" ? /^[^\s;]+(?=;? )/.exec(value)?.[0] : undefined;
  if (firstWord && inner[0]?.start !== 0) inner.unshift({ start: 0, end: firstWord.length, family });
  return inner
    .filter((found) => found.end - found.start < value.length)
    .map((found) => ({ ...found, start: start + found.start, end: start + found.end }))
    .filter((found) => mayHide(text, found, place));
}

/** What redaction finds in a text, or else what its names give away. */
export function secretsAt(text: string, names: readonly string[]): SecretSpan[] {
  const name = names.find((each) => isSecretField(each, text));
  const header = name && /authorization$|cookie$/i.test(name) ? `${name}: ` : "";
  const found = findSecrets(header + text)
    .map((span) => ({ ...span, start: span.start - header.length, end: span.end - header.length }))
    .filter(({ start }) => start >= 0);
  return found.length > 0 || !name ? found : [{ start: 0, end: text.length, family: "field" }];
}

/** Notes in `uses` each shell variable that the text reads, other than as a credential. */
export function noteVariables(text: string, uses: Map<string, "whole" | "sliced">): void {
  for (const { 0: written, 1: name = "", 2: slice, index } of text.matchAll(
    /\$\{?(\w+)(?:\}|([#%/]|:\d))?/g,
  )) {
    const before = text.slice(Math.max(0, index - 64), index);
    const isCredential =
      AFTER_LABEL.test(before) || (before.endsWith(":") && text[index + written.length] === "@");
    if (slice && written[1] === "{") uses.set(name, "sliced");
    else if (!isCredential && !uses.has(name)) uses.set(name, "whole");
  }
}
