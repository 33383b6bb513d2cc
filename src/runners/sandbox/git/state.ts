// What crosses between a repository and the sandbox's copy of it. Names are Latin-1 text, so that any bytes survive.

/** Prints a repository's state. The host and the sandbox run the same lines, so equal states are equal text. */
export const PRINT_STATE = `set -e
git symbolic-ref -q HEAD || git rev-parse --verify HEAD; printf '\\0'
git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/tags; printf '\\0'
if git rev-parse -q --verify refs/stash >/dev/null; then git reflog show --no-show-signature --format='%H %gs' refs/stash --; fi; printf '\\0'
git rev-parse -q --verify MERGE_HEAD || true; printf '\\0'
git ls-files -s -z --full-name -- :/`;

export const GITLINK = "160000";
const ID = "(?:[\\da-f]{40}|[\\da-f]{64})";
const NAME = "[^\\0- \\x7f]+";
const FORMS = {
  head: new RegExp(`^(${ID}|refs/heads/${NAME})\n$`),
  ref: new RegExp(`^(${ID}) (refs/(?:heads|tags)/${NAME})$`),
  stash: new RegExp(`^(${ID}) (.*)$`, "s"),
  merging: new RegExp(`^(${ID})?\n?$`),
  entry: new RegExp(`^((?:100644|100755|120000|${GITLINK}) ${ID} [0-3])\t(.+)$`, "s"),
};

export interface GitState {
  /** A branch's full name, or a commit. */
  head: string;
  /** Branches and tags, by their full names. */
  refs: Map<string, string>;
  /** The newest is first. */
  stash: { id: string; message: string }[];
  /** The other commit of a merge that is under way, or "". */
  merging: string;
  /** For each path, a line of "MODE ID STAGE" for each of its stages. */
  index: Map<string, string>;
}

/** Says why a command's work in git stays in the sandbox. */
export class CannotCross extends Error {}

function read(form: RegExp, text: string): [string, string] {
  const match = form.exec(text);
  if (!match) throw new CannotCross("the sandbox's git folder is damaged");
  return [match[1] ?? "", match[2] ?? ""];
}

export const linesOf = (text: string): string[] => text.split("\n").filter(Boolean);
export const isBranch = (name: string): boolean => name.startsWith("refs/heads/");
export const toText = (latin1: string): string => Buffer.from(latin1, "latin1").toString();
export const toLatin1 = (text: string): string => Buffer.from(text).toString("latin1");

export function parseState(text: string): GitState {
  const [head = "", refs = "", stash = "", merging = "", ...entries] = text.split("\0");
  const index = new Map<string, string>();
  for (const entry of entries.slice(0, -1)) {
    const [stage, path] = read(FORMS.entry, entry);
    index.set(path, index.has(path) ? `${index.get(path)}\n${stage}` : stage);
  }
  return {
    head: read(FORMS.head, head)[0],
    refs: new Map(linesOf(refs).map((line) => read(FORMS.ref, line).reverse() as [string, string])),
    stash: linesOf(stash).map((line) => {
      const [id, message] = read(FORMS.stash, line);
      return { id, message };
    }),
    merging: read(FORMS.merging, merging)[0],
    index,
  };
}

export function changedKeys(from: Map<string, string>, to: Map<string, string>): string[] {
  return [...new Set([...from.keys(), ...to.keys()])].filter((key) => from.get(key) !== to.get(key));
}

/** The commits and tags that a state holds on to. */
export function tipsOf({ head, refs, stash, merging }: GitState): Set<string> {
  const all = [...refs.values(), ...stash.map(({ id }) => id), isBranch(head) ? "" : head, merging];
  return new Set(all.filter(Boolean));
}
