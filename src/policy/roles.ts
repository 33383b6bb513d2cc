// Guesses from names. They only ever go into a draft, which a person reads before it governs anything.
import type { Risk } from "./types.js";

/** The field of a tool's policy that should list an argument. */
export type Role = "paths" | "urls" | "command" | "destinations";

const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(" "));

const ROLE_WORDS: readonly [Role, ReadonlySet<string>][] = [
  ["urls", wordSet("url uri href link endpoint")],
  ["paths", wordSet("path filepath file filename dir directory directories folder cwd")],
  ["command", wordSet("command cmd")],
  ["destinations", wordSet("to cc bcc recipient email payee channel phone iban")],
];
const ENDS_OF_A_MOVE = wordSet("source src from destination dest dst target to");
const FILE_WORDS = wordSet("file files directory dir folder");

const DESTROYS = wordSet("delete remove rm drop destroy purge erase wipe truncate kill terminate revoke");
const RUNS_CODE = wordSet("exec execute shell bash eval python terminal");
const WRITES = wordSet(
  "write edit create update set add append save move rename copy send post put patch insert upload reply",
);
const READS = wordSet("read get list ls search find grep glob show view describe lookup count fetch");
const JOINS = wordSet("and or then");

function wordsOf(name: string): string[] {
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

export function riskByName(tool: string): Risk | undefined {
  const words = wordsOf(tool);
  const has = (set: ReadonlySet<string>): boolean => words.some((word) => set.has(word));
  if (has(DESTROYS)) return "destructive";
  if (has(RUNS_CODE)) return "code_exec";
  if (has(WRITES)) return "write";
  // "cancel_list" and "find_and_refund" hold a reading word too.
  const leads = READS.has(wordsOf(tool.split("__").at(-1) ?? "")[0] ?? "");
  return leads && !has(JOINS) ? "read" : undefined;
}

/** Whether a policy can name this key: the other characters have a meaning in an argument's name. */
export function isNameable(key: string): boolean {
  return /^[^.?[\]]+$/.test(key) && key !== "*" && key !== "__proto__";
}
