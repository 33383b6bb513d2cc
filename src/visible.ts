/** Characters that show as nothing or as a plain space, or that move, reorder or erase the text near them. */
export const HIDDEN_CHARACTER: RegExp =
  /(?! )[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Cn}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** "U+202E" for a right-to-left override. */
export function codePointLabel(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** The same JSON value, with each hidden character escaped, so that it is safe in a terminal. */
export function printableJson(compactJson: string): string {
  return compactJson.replace(HIDDEN_CHARACTER, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** One line that is safe to print in a terminal, with each hidden character spelled out. */
export function printable(text: string, maxLength = 2000): string {
  const shown = text.slice(0, maxLength).replace(HIDDEN_CHARACTER, (found) => `<${codePointLabel(found)}>`);
  return text.length > maxLength ? `${shown}… (${text.length - maxLength} more characters)` : shown;
}

/** Like `printable`, but whole, and with line breaks and tabs kept. */
export function printableLines(text: string): string {
  return text.replace(/[^\n\t]+/g, (part) => printable(part, Infinity));
}
