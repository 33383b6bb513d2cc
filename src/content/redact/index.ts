import { findConnectionPasswords } from "./connection-strings.js";
import { cueFinder } from "./cues.js";
import { PROGRAMS } from "./fields/commands.js";
import { findFields } from "./fields/fields.js";
import { NAME_WORDS } from "./names.js";
import { findPrivateKeys, PRIVATE_KEY_CUE } from "./private-keys.js";
import { HANDLE_OPENINGS, type SecretSpan, spansOutsideHandles } from "./spans.js";
import { findTokens, TOKEN_PREFIXES } from "./tokens.js";

export { type Encoding, type KnownValueSpan, knownValueFinder } from "./known-values.js";
export { pairedNames } from "./names.js";
export type { SecretFamily, SecretSpan } from "./spans.js";
export { isSecretField } from "./values.js";

const findCues = cueFinder(
  [...TOKEN_PREFIXES, ...HANDLE_OPENINGS, PRIVATE_KEY_CUE],
  [...NAME_WORDS, ...PROGRAMS],
);

/**
 * The secrets in a text, sorted and without overlaps. A span holds the value alone, so that replacing it
 * keeps JSON and .env text well formed. Handles are never matched.
 */
export function findSecrets(text: string): SecretSpan[] {
  const [prefixCues, nameCues] = findCues(text);
  // Most texts are the short keys and values of an object. Only the password in a link has no cue.
  if (prefixCues.length === 0 && nameCues.length === 0 && !text.includes("@")) return [];
  const find = (searched: string): SecretSpan[] => {
    const found: SecretSpan[] = [];
    findPrivateKeys(searched, prefixCues, found);
    findTokens(searched, prefixCues, found);
    findConnectionPasswords(searched, found);
    findFields(searched, nameCues, found);
    return found;
  };
  return spansOutsideHandles(text, find, prefixCues);
}

/** Only what nothing but a secret looks like. An AWS key's id is in every presigned link, and opens nothing. */
export function findCertainSecrets(text: string): SecretSpan[] {
  const [prefixCues] = findCues(text);
  const find = (searched: string): SecretSpan[] => {
    const found: SecretSpan[] = [];
    findPrivateKeys(searched, prefixCues, found);
    findTokens(searched, prefixCues, found);
    return found.filter(
      ({ family, start }) =>
        family === "private-key" ||
        (family === "provider-key" && !/^A[KS]IA/.test(searched.slice(start, start + 4))),
    );
  };
  return spansOutsideHandles(text, find, prefixCues);
}
