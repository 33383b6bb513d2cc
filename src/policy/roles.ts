// Guesses from names. They only ever go into a draft, which a person reads before it governs anything.

/** The field of a tool's policy that should list an argument. */
export type Role = "paths" | "urls" | "command" | "destinations";

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

const ROLE_WORDS: readonly [Role, ReadonlySet<string>][] = [
  ["urls", wordSet("url uri href link endpoint")],
  ["paths", wordSet("path filepath file filename dir directory directories folder cwd")],
  ["command", wordSet("command cmd")],
  ["destinations", wordSet("to cc bcc recipient email payee channel phone iban")],
];
const ENDS_OF_A_MOVE = wordSet("source src from destination dest dst target to");
const FILE_WORDS = wordSet("file files directory dir folder");

export function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

/** What an argument that holds text is for, by the last word of its name. */
export function roleOf(tool: string, argument: string): Role | undefined {
  const last = wordsOf(argument.replace(/file_?name$/i, "file")).at(-1) ?? "";
  if (ENDS_OF_A_MOVE.has(last) && wordsOf(tool).some((word) => FILE_WORDS.has(word))) return "paths";
  return ROLE_WORDS.find(([, words]) => words.has(last) || words.has(last.replace(/s$/, "")))?.[0];
}

/** Whether a policy can name this key: the other characters have a meaning in an argument's name. */
export function isNameable(key: string): boolean {
  return /^[^.?[\]]+$/.test(key) && key !== "*" && key !== "__proto__";
}
