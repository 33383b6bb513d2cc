import { findConnectionPasswords } from "./connection-strings.js";
import { cueFinder } from "./cues.js";
import { PROGRAMS } from "./fields/commands.js";
import { findFields } from "./fields/fields.js";
import { NAME_WORDS } from "./names.js";
import { findPrivateKeys } from "./private-keys.js";
import { type SecretSpan, spansOutsideHandles } from "./spans.js";
import { findTokens, TOKEN_PREFIXES } from "./tokens.js";

export { type Encoding, type KnownValueSpan, knownValueFinder } from "./known-values.js";
export { pairedNames } from "./names.js";
export type { SecretFamily, SecretSpan } from "./spans.js";
export { isSecretField } from "./values.js";

const findCues = cueFinder(TOKEN_PREFIXES, [...NAME_WORDS, ...PROGRAMS]);

/**
 * The secrets in a text, sorted and without overlaps. A span holds the value alone, so that replacing it
 * keeps JSON and .env text well formed. Handles are never matched.
 */
export function findSecrets(text: string): SecretSpan[] {
  return spansOutsideHandles(text, (searched) => {
    const found: SecretSpan[] = [];
    const [tokenCues, nameCues] = findCues(searched);
    findPrivateKeys(searched, found);
    findTokens(searched, tokenCues, found);
    findConnectionPasswords(searched, found);
    findFields(searched, nameCues, found);
    return found;
  });
}

/** Only what nothing but a secret looks like. An AWS key's id is in every presigned link, and opens nothing. */
export function findCertainSecrets(text: string): SecretSpan[] {
  return spansOutsideHandles(text, (searched) => {
    const found: SecretSpan[] = [];
    findPrivateKeys(searched, found);
    findTokens(searched, findCues(searched)[0], found);
    return found.filter(
      ({ family, start }) =>
        family === "private-key" ||
        (family === "provider-key" && !/^A[KS]IA/.test(searched.slice(start, start + 4))),
    );
  });
}
