import { LRUCache } from "lru-cache";
import { CallsealError } from "../../errors.js";
import { findCertainSecrets, findSecrets, knownValueFinder } from "../redact/index.js";
import { spansOutsideHandles } from "../redact/spans.js";
import { credentialNamer } from "./handles.js";
import { type KnownSecret, knownSecret, type SecretOption } from "./known.js";
import { MIN_DISTINCTIVE_LENGTH } from "./masks.js";
import { type Finder, Redactor, type RedactorParts, type SecretMatch } from "./redactor.js";

const MAX_REMEMBERED_CHARACTERS = 4_000_000;
const MAX_REMEMBERED_IN_A_FILE = 1000;

type Families = Map<string, string>;

interface Masking extends Partial<Pick<RedactorParts, "finders" | "onMasked">> {
  /** False leaves what is neither known nor found by `finders`. */
  guess?: boolean;
}

/** Finds each of `values`, also as JSON and URLs spell it. */
export function valueFinder(values: ReadonlyMap<string, string>, flags?: Partial<SecretMatch>): Finder {
  return (text) =>
    [...values].flatMap(([value, family]) => {
      const found: SecretMatch[] = [];
      const forms = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
      for (const form of new Set(forms)) {
        for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length)) {
          found.push({ start, end: start + form.length, family, ...flags });
        }
      }
      // A short value may be spelt inside a mask by chance.
      return found.length > 0 ? spansOutsideHandles(text, () => found) : found;
    });
}

/** All that one seal knows of secrets. */
export class Vault {
  /** Seals with the same owner are one agent, and share masks. */
  readonly owner: string;
  readonly discovers: boolean;
  readonly known: readonly KnownSecret[];
  /** Masks known values and discovered ones. */
  readonly redactor: Redactor;
  /** Masks known values, and keys that nothing else looks like. */
  readonly certainRedactor: Redactor;
  /** Masks known values alone. */
  readonly knownRedactor: Redactor;
  /** The name of a known secret that the text holds, in any encoding. */
  readonly nameIn: (text: string) => string | undefined;
  readonly #redactorWith: (masking: Masking) => Redactor;
  #byFile: LRUCache<string, Families> | undefined;

  constructor(secrets: Readonly<Record<string, SecretOption>>, discover: boolean, owner = "") {
    this.owner = owner;
    this.discovers = discover;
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
          known: true,
          handle: text.slice(start, end) === value.trim() ? handle : undefined,
        };
      });
    const name = credentialNamer(owner);
    this.#redactorWith = ({ guess = true, finders = [], onMasked }) => {
      const byName = discover && guess;
      const all = [findKnown, ...(byName ? [findSecrets] : []), ...finders];
      return new Redactor({ finders: all, byName, name, onMasked });
    };
    this.redactor = this.#redactorWith({});
    this.certainRedactor = this.#redactorWith({
      guess: false,
      finders: discover ? [findCertainSecrets] : [],
    });
    this.knownRedactor = this.#redactorWith({ guess: false });
    this.nameIn = (text) => find(text)[0]?.name;
  }

  named(name: string): KnownSecret {
    const secret = this.known.find((each) => each.name === name);
    if (secret) return secret;
    const names = this.known.map((each) => each.name).join(", ") || "none";
    throw new CallsealError("not_found", `The seal has no secret of that name. It has: ${names}.`);
  }

  /** Also masks what was remembered of these files. */
  redactorFor(files: readonly string[], masking: Masking = {}): Redactor {
    const remembered = masking.guess === false ? [] : files.flatMap((file) => this.#byFile?.get(file) ?? []);
    const finders = [...(masking.finders ?? []), ...remembered.map((values) => valueFinder(values))];
    return this.#redactorWith({ ...masking, finders });
  }

  /** Keeps a file's secrets masked in it after a change takes away the name that gave them away. */
  remember(file: string, text: string): void {
    const spans = this.redactor.find(text).filter(({ start, end }) => end - start >= MIN_DISTINCTIVE_LENGTH);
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
