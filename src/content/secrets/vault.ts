import { LRUCache } from "lru-cache";
import { CallsealError } from "../../errors.js";
import { findSecrets, knownValueFinder } from "../redact/index.js";
import { credentialNamer } from "./handles.js";
import { type KnownSecret, knownSecret, type SecretOption } from "./known.js";
import { type Finder, Redactor, type SecretMatch } from "./redactor.js";

const MAX_REMEMBERED_CHARACTERS = 4_000_000;
const MAX_REMEMBERED_IN_A_FILE = 1000;
/** A shorter password is often a word that the file also uses for other things. */
const MIN_REMEMBERED_LENGTH = 10;

type Families = Map<string, string>;

function finderOf(remembered: Families): Finder {
  return (text) =>
    [...remembered].flatMap(([value, family]) => {
      const found: SecretMatch[] = [];
      for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length)) {
        found.push({ start, end: start + value.length, family });
      }
      return found;
    });
}

/** All that one seal knows of secrets. */
export class Vault {
  readonly known: readonly KnownSecret[];
  /** Masks known values and discovered ones. */
  readonly redactor: Redactor;
  /** Masks known values alone. */
  readonly knownRedactor: Redactor;
  /** The name of a known secret that the text holds, in any encoding. */
  readonly nameIn: (text: string) => string | undefined;
  readonly #redactorWith: (...more: Finder[]) => Redactor;
  #byFile: LRUCache<string, Families> | undefined;

  constructor(secrets: Readonly<Record<string, SecretOption>>, discover: boolean) {
    this.known = Object.entries(secrets).map(([name, option]) => knownSecret(name, option));
    // A value that was read from a file often ends in a line break, which its other copies lack.
    const find = knownValueFinder(
      Object.fromEntries(this.known.map(({ name, value }) => [name, value.trim()])),
    );
    const findKnown: Finder = (text) =>
      find(text).map(({ start, end, name }) => {
        const { value, handle } = this.named(name);
        return {
          start,
          end,
          family: name,
          handle: text.slice(start, end) === value.trim() ? handle : undefined,
        };
      });
    const name = credentialNamer();
    const finders = discover ? [findKnown, findSecrets] : [findKnown];
    this.#redactorWith = (...more) =>
      new Redactor({ finders: [...finders, ...more], byName: discover, name });
    this.redactor = this.#redactorWith();
    this.knownRedactor = new Redactor({ finders: [findKnown], byName: false, name });
    this.nameIn = (text) => find(text)[0]?.name;
  }

  named(name: string): KnownSecret {
    const secret = this.known.find((each) => each.name === name);
    if (secret) return secret;
    const names = this.known.map((each) => each.name).join(", ") || "none";
    throw new CallsealError("not_found", `The seal has no secret of that name. It has: ${names}.`);
  }

  /** Also masks what was remembered of these files. */
  redactorFor(files: readonly string[]): Redactor {
    const remembered = files.flatMap((file) => this.#byFile?.get(file) ?? []);
    return remembered.length === 0 ? this.redactor : this.#redactorWith(...remembered.map(finderOf));
  }

  /** Keeps a file's secrets masked in it after a change takes away the name that gave them away. */
  remember(file: string, text: string): void {
    const spans = this.redactor.find(text).filter(({ start, end }) => end - start >= MIN_REMEMBERED_LENGTH);
    if (spans.length === 0) return;
    this.#byFile ??= new LRUCache({
      maxSize: MAX_REMEMBERED_CHARACTERS,
      sizeCalculation: (values, key) =>
        [...values.keys()].reduce((sum, value) => sum + value.length, key.length),
    });
    // Copied, because a slice would keep the whole text alive.
    const added = spans.map(
      ({ start, end, family }) => [structuredClone(text.slice(start, end)), family] as const,
    );
    const all = new Map([...(this.#byFile.get(file) ?? []), ...added]);
    this.#byFile.set(file, new Map([...all].slice(0, MAX_REMEMBERED_IN_A_FILE)));
  }
}
