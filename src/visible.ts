// Which characters of untrusted text could mislead its reader. The pages and the terminal mark the same ones.

/** A stretch of text that is not what it seems. */
export interface Suspect {
  index: number;
  text: string;
  kind: "hidden" | "look-alike";
}

const anyOf = (...patterns: RegExp[]): string => patterns.map(({ source }) => source).join("|");

/** Shows as nothing or as a plain space, or moves, reorders or erases the text near it. */
const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Cn}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;
export const RIGHT_TO_LEFT: RegExp =
  /[\p{scx=Hebr}\p{scx=Arab}\p{scx=Syrc}\p{scx=Thaa}\p{scx=Nkoo}\p{scx=Adlm}](?<=\p{L})/u;
const PICTURE = String.raw`\p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\ufe0e|\ufe0f)?`;
const JOINING = String.raw`(?=[\p{L}\p{M}])[\p{scx=Arab}\p{scx=Mymr}\p{scx=Khmr}\u0900-\u0dff]`;
/** Where such characters are part of ordinary writing. */
const ORDINARY = anyOf(
  // The flags of England, Scotland and Wales. Any other run of tags can spell a hidden message.
  /\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}/u,
  new RegExp(String.raw`${PICTURE}(?:\u200d${PICTURE}){0,3}`, "u"),
  /[\d#*]\ufe0f\u20e3/u,
  // Persian and the Indic scripts spell with joiners.
  new RegExp(String.raw`(?:\u200c|\u200d)(?<=${JOINING}.)(?=${JOINING})`, "u"),
  // Wide spaces, but for one that would pass the rest of a command off as a comment.
  /[\u2001-\u2003\u3000](?!(?<=[ -~].)#)/u,
  // No-break spaces in numbers, and around French punctuation.
  /[\u00a0\u202f](?:(?<=[\d«].)(?=[\p{L}\d\p{Sc}%])|(?=[!?:;»]))/u,
  // A summary ends a right-to-left value with this mark.
  new RegExp(String.raw`\u200e(?<=${RIGHT_TO_LEFT.source}[^\u200e]{0,300}[")\]}].)`, "u"),
);
const ORDINARY_OR_HIDDEN = new RegExp(`${ORDINARY}|(${HIDDEN.source})`, "gu");

/** Letters that pass for Latin ones: from other alphabets, then rare, wide and mathematical forms. */
const TWIN = new RegExp(
  anyOf(
    /[аеорсухѕіјһӏԁԛԝѵүԍАВЕКМНОРСТУХЅІЈҺӀԚԜѴҮԌ]/u,
    /[αγικνορυχϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹͿ]/u,
    /[օսոհզցՕՍՏԼ\u13a0-\u13f5\uab70-\uabbf\ua4d0-\ua4f7\u2c80-\u2cb1]/u,
    /[ɑɡɩǀᴄᴏꜱᴜᴠᴡᴢ\u210a-\u2113\u212a\u212f-\u2134\u2145-\u2149\u2160-\u217fＡ-Ｚａ-ｚ\u{1d400}-\u{1d6a3}]/u,
  ),
  "u",
);
/** The Latin letters that pass for Cyrillic or Greek ones. */
const LATIN_TWINS = /^[aceijopsvxyABCEHIJKMNOPSTXYZ]+$/;
const LETTER = String.raw`(?=[\p{L}\p{Nl}])[\p{sc=Latn}\p{sc=Cyrl}\p{sc=Grek}\p{sc=Armn}\p{sc=Cher}\p{sc=Lisu}\p{sc=Copt}\u2100-\u214f\u{1d400}-\u{1d6a3}]`;
/** An escape such as \n is no part of the word that follows it. */
const WORD = new RegExp(String.raw`\\(?:u[\da-f]{4}|[nrtbf])|((?:${LETTER}|[\p{M}\d]){1,256})`, "gu");
/** Words joined as in a host, a mail address or a file's name. */
const JOINED_WORDS = /(?::\/\/|@)?[\p{L}\p{M}\p{N}_+-]{1,256}(?:[.@][\p{L}\p{M}\p{N}_+-]{1,256}){0,32}/gu;
const ADDRESS = /^:\/\/|@|\.\p{L}{2,}$/u;
/** Passes for the dot, slash or at sign of an address. */
const TWIN_SIGN = /[\u2024\u2044\u2215\u29f8\ua4f8\ufe52\ufe6b](?<=[a-z].|\d[^\u2044\u2215])(?=[a-z])/giu;
const NOT_PLAIN = /[^ -~]/;

const isTwin = (letter: string): boolean => TWIN.test(letter);
const isLatin = (letter: string): boolean => /\p{sc=Latn}/u.test(letter) && !isTwin(letter);
const lettersOf = (text: string): string[] => text.match(/[\p{L}\p{Nl}]/gu) ?? [];

/** Which of a word's letters pass for others, if any do. `address` is the one that the word is part of. */
function impostorTest(word: string, address: string | undefined): ((letter: string) => boolean) | undefined {
  const letters = lettersOf(word);
  const latin = letters.filter(isLatin).join("");
  const others = letters.filter((letter) => !isLatin(letter));
  // Turkish spells with a dotless i, so it counts only in an address.
  if (others.length === 0) return address ? (letter) => letter === "ı" : undefined;
  const allTwins = others.every(isTwin);
  if (latin === "") {
    if (!address || !allTwins) return undefined;
    // A Russian word under .рф is at home, whatever its letters look like.
    const ending = lettersOf(address.slice(address.lastIndexOf(".") + 1));
    return ending.every((letter) => isLatin(letter) || isTwin(letter)) ? isTwin : undefined;
  }
  if (!allTwins && others.length > latin.length && LATIN_TWINS.test(latin))
    return address || !/^[A-Z]{2,}/.test(word) ? isLatin : undefined;
  if (address) return isTwin;
  const isSymbol = /^[A-Z\d]+[α-ω]\d*$/.test(word);
  const isMostlyLatin = others.filter((letter) => !isTwin(letter)).length * 4 < latin.length;
  // Neither TNFα, nor a Latin name with a Russian ending.
  if (isSymbol || !isMostlyLatin) return undefined;
  return allTwins || !/^[a-zA-Z\d]+[а-я]+$/u.test(word) ? isTwin : undefined;
}

function* lookAlikesIn(text: string): Generator<Suspect> {
  for (const { index, 0: sign } of text.matchAll(TWIN_SIGN)) yield { index, text: sign, kind: "look-alike" };
  for (const { index: start, 0: joined } of text.matchAll(JOINED_WORDS)) {
    if (!NOT_PLAIN.test(joined)) continue;
    const address = ADDRESS.test(joined) ? joined : undefined;
    if (!address && !/\p{sc=Latn}/u.test(joined)) continue;
    const from = text[start - 1] === "\\" ? start - 1 : start;
    for (const { index, 1: word } of text.slice(from, start + joined.length).matchAll(WORD)) {
      const isImpostor = word && impostorTest(word, address);
      if (!isImpostor) continue;
      for (const { index: offset, 0: letter } of word.matchAll(/[\p{L}\p{Nl}]/gu))
        if (isImpostor(letter)) yield { index: from + index + offset, text: letter, kind: "look-alike" };
    }
  }
}

/** Each hidden character and look-alike letter, in order. Line breaks and tabs count as hidden. */
export function suspectsIn(text: string): Suspect[] {
  if (!NOT_PLAIN.test(text)) return [];
  const found = [...lookAlikesIn(text)];
  for (const { index, 1: hidden } of text.matchAll(ORDINARY_OR_HIDDEN))
    if (hidden) found.push({ index, text: hidden, kind: "hidden" });
  return found.sort((a, b) => a.index - b.index);
}

function spellSuspects(text: string, spell: (character: string) => string): string {
  let spelled = "";
  let end = 0;
  for (const suspect of suspectsIn(text)) {
    spelled += text.slice(end, suspect.index) + spell(suspect.text);
    end = suspect.index + suspect.text.length;
  }
  return spelled + text.slice(end);
}

/** "U+202E" for a right-to-left override. */
export function codePointLabel(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** The same JSON value, with each hidden character and look-alike letter escaped, so that it is safe in a terminal. */
export function printableJson(compactJson: string): string {
  return spellSuspects(compactJson, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** One line that is safe to print in a terminal, with each hidden character and look-alike letter spelled out. */
export function printable(text: string, maxLength = 2000): string {
  const shown = spellSuspects(text.slice(0, maxLength), (found) => `<${codePointLabel(found)}>`);
  return text.length > maxLength ? `${shown}… (${text.length - maxLength} more characters)` : shown;
}

/** Like `printable`, but whole, and with line breaks and tabs kept. */
export function printableLines(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, (part) => printable(part, Infinity));
}

/** Indented JSON with each hidden character escaped. */
export function indentedJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split("\n").map(printableJson).join("\n");
}
