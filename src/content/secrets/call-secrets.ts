// The one place where a handle or a mask becomes its value.
import type { Decision, Rule } from "../../policy/index.js";
import { argumentValues } from "../../verify/arguments.js";
import { checkArgument, checkHosts, reaches } from "./binding.js";
import { masksIn, textOf } from "./file-masks.js";
import { HANDLE_LIKE, handleRefused, isMask } from "./handles.js";
import type { KnownSecret } from "./known.js";
import { ConversationMasks, type Mask, MIN_DISTINCTIVE_LENGTH } from "./masks.js";
import type { Finder, Redactor } from "./redactor.js";
import { Routes } from "./routes.js";
import { type Vault, valueFinder } from "./vault.js";
import { mapDeep } from "./walk.js";

type Args = Record<string, unknown>;

/** What a tool says of itself, beyond its policy. */
export interface MaskTerms {
  /** Its arguments go to another model in the same conversation, which must get masks too. */
  forwardsMasks?: boolean;
  /** The present text of the one file that it writes, when that is not on this machine's disk. */
  readTarget?(args: Args): Promise<string>;
}

export interface SecretsOfCall {
  tool: string;
  rule: Rule;
  /** Calls with the same audience share masks. */
  audience: string;
  /** The tool gets handles, and calls `resolve` once it knows where the text is going. */
  resolvesHandles: boolean;
  maskTerms?: MaskTerms | undefined;
}

/** One mask in one argument. `route` is how it goes back where it came from, if it does. */
export interface MaskUse {
  written: string;
  argument: string;
  mask: Mask;
  route: "file" | "link" | "tool" | undefined;
}

const WHOLE_URL = /^https?:\/\/\S+$/i;
const isEscaped = (written: string): boolean => written.includes("%");

function eachText(args: Args, change: (text: string, argument: string) => string): Args {
  return mapDeep(args, {
    text: (text, path) => change(text, path.join(".")),
    key(key) {
      if (key.search(HANDLE_LIKE) < 0) return key;
      throw handleRefused("A handle cannot be part of an argument's name.");
    },
  });
}

function textsIn(args: Args): string[] {
  const texts: string[] = [];
  const note = (text: string): string => {
    texts.push(text);
    return text;
  };
  mapDeep(args, { text: note, key: (key) => key });
  return texts;
}

/** The secrets of one call. */
export class CallSecrets {
  readonly vault: Vault;
  readonly #call: SecretsOfCall;
  readonly #conversation: ConversationMasks;
  #files: readonly string[] = [];
  /** What `prepare` found, by the text written. `reveal` uses nothing else, so what was judged is what runs. */
  #masks = new Map<string, Mask>();
  #inFile = new Map<string, string>();
  #uses: MaskUse[] = [];
  /** The arguments as the model wrote them. */
  #written: Args = {};
  /** The last arguments that were found to hold no handle. */
  #plain: Args | undefined;
  #delivers = false;

  constructor(vault: Vault, call: SecretsOfCall) {
    this.vault = vault;
    this.#call = call;
    this.#conversation = new ConversationMasks(vault.owner, call.audience);
  }

  /** For what the model and the log read. The conversation can use each mask that this makes. */
  get redactor(): Redactor {
    const { tool, rule } = this.#call;
    return this.vault.redactorFor(this.#files, {
      guess: rule.redact,
      finders: this.#valueFinders(),
      onMasked: (text, masked) => this.#conversation.add(text, masked, tool),
    });
  }

  /** Finds all that may be a secret, whatever the tool's policy, and notes no mask. */
  get detector(): Redactor {
    return this.vault.redactorFor(this.#files, { finders: this.#valueFinders() });
  }

  /** For what only the application reads, such as an artifact: there a guess would break its data. */
  get dataRedactor(): Redactor {
    return this.#call.rule.redact ? this.vault.certainRedactor : this.vault.knownRedactor;
  }

  /** Whether `reveal` met a handle or mask, so that the tool may hold a value. */
  get delivers(): boolean {
    return this.#delivers;
  }

  /** Whether a text or a key in `args` looks like a handle. Nearly no call has one, so each is searched once. */
  holdsHandle(args: Args): boolean {
    if (this.#plain === args) return false;
    let holds = false;
    const look = (text: string): string => {
      holds ||= text.search(HANDLE_LIKE) >= 0;
      return text;
    };
    mapDeep(args, { text: look, key: look });
    if (!holds) this.#plain = args;
    return holds;
  }

  /**
   * Looks up the masks in `args`. Gives their uses, and the arguments with the masks' values, for the policy to
   * judge. `supplied` gives the text of the conversation's tool messages, whose masks no call has made.
   */
  async prepare(
    args: Args,
    { paths = [] }: Decision,
    supplied: () => Iterable<string>,
  ): Promise<{ uses: MaskUse[]; args: Args } | undefined> {
    const written = [...new Set(textsIn(args).flatMap((text) => text.match(HANDLE_LIKE) ?? []))];
    if (written.length === 0) return undefined;
    const masks = this.#call.maskTerms?.forwardsMasks ? [] : written.filter(isMask);
    if (masks.some((each) => !this.#conversation.get(each))) {
      const noting = this.vault.redactorFor([], {
        onMasked: (text, masked) => this.#conversation.add(text, masked, undefined),
      });
      for (const text of supplied()) noting.text(text);
    }
    this.#masks = new Map();
    for (const each of masks) {
      const mask = this.#conversation.get(each);
      if (mask) this.#masks.set(each, mask);
    }
    this.#inFile = await this.#heldByTarget(args, paths);
    if (masks.length === 0) return undefined;
    try {
      return this.#substitute(args, (handle) => handle);
    } catch {
      // `reveal` refuses it in the same way, unless the call has run already and is only replayed.
      return undefined;
    }
  }

  /** The arguments as the tool gets them. Throws `secret_refused` for a handle that may not be where it is. */
  reveal(args: Args, { paths = [] }: Decision): Args {
    const { rule, resolvesHandles } = this.#call;
    [this.#files, this.#written] = [paths, args];
    if (!this.holdsHandle(args)) {
      this.#uses = [];
      return args;
    }
    let urls: string[] | undefined;
    const revealed = this.#substitute(args, (written, text, argument) => {
      this.#delivers = true;
      if (reaches(rule.pathArguments, argument) || argument === rule.commandArgument) {
        throw handleRefused("A handle cannot be part of a path or a command.");
      }
      const secret = this.#secretOf(written);
      if (!secret || !reaches(rule.secrets[secret.name] ?? [], argument)) {
        const restored = this.#inFile.get(written);
        if (restored !== undefined) return restored;
      }
      if (!secret) throw unknownHandle(written);
      checkArgument(secret, rule, argument);
      if (resolvesHandles && secret.hosts.length > 0) return written;
      urls ??= this.#urlsOf(args);
      const needsHosts = resolvesHandles || rule.urlArguments.length > 0;
      if (needsHosts || secret.hosts.length > 0) checkHosts(secret, urls);
      // Escaped, a value cannot move a URL to another host or path.
      const inUrl = isEscaped(written) || reaches(rule.urlArguments, argument) || WHOLE_URL.test(text);
      return inUrl ? encodeURIComponent(secret.value) : secret.value;
    });
    this.#uses = revealed.uses;
    this.#delivers ||= revealed.uses.length > 0;
    return revealed.args;
  }

  /** Called as the tool is given what `reveal` made. */
  noteDelivery(): void {
    for (const { mask, route } of this.#uses) if (route !== "link") this.#conversation.noteMoved(mask);
  }

  /** `text` with values in place of handles, if each may go in `argument` and to `url`. Else throws `secret_refused`. */
  resolve(text: string, { argument, url }: { argument: string; url: string | URL }): string {
    return text.replace(HANDLE_LIKE, (written) => {
      const secret = this.#secretOf(written);
      if (!secret) throw unknownHandle(written);
      checkArgument(secret, this.#call.rule, argument);
      checkHosts(secret, [String(url)]);
      return isEscaped(written) ? encodeURIComponent(secret.value) : secret.value;
    });
  }

  /** A tool may repeat a value that it was given, with no name to give it away. */
  #valueFinders(): Finder[] {
    const moved = this.#conversation.moved;
    // A file's password may be a word, such as "postgres", that the model itself wrote in the path.
    let written: string | undefined;
    const isOwnWord = (value: string): boolean => {
      written ??= textsIn(this.#written).join("\n").replace(HANDLE_LIKE, "\n");
      return written.includes(value);
    };
    const given = this.#uses.flatMap(({ mask: { value, family }, route }) =>
      value === undefined || (route === "file" && isOwnWord(value)) ? [] : [[value, family] as const],
    );
    return [
      ...(moved?.size ? [valueFinder(moved, { moved: true })] : []),
      ...(given.length > 0 ? [valueFinder(new Map(given))] : []),
    ];
  }

  /** One pass, so that a value which spells a handle is never taken for one. */
  #substitute(
    args: Args,
    forHandle: (written: string, text: string, argument: string) => string,
  ): { uses: MaskUse[]; args: Args } {
    const { tool, rule, resolvesHandles, maskTerms } = this.#call;
    const uses: MaskUse[] = [];
    let routes: Routes | undefined;
    const changed = eachText(args, (text, argument) => {
      const here = new Map<string, { mask: Mask | undefined; value: string; inFile: boolean }>();
      const restore = (written: string) => {
        const mask = this.#masks.get(written);
        const held = reaches(rule.pathArguments, argument) ? undefined : this.#inFile.get(written);
        if (held !== undefined) return { mask, value: held, inFile: true };
        if (mask?.value === undefined) throw mask ? boundToFile(written) : unknownHandle(written);
        routes ??= new Routes(tool, rule, args);
        return { mask, value: routes.spell(mask, mask.value, text, argument), inFile: false };
      };
      const restored = text.replace(HANDLE_LIKE, (written) => {
        if (!isMask(written)) return forHandle(written, text, argument);
        if (maskTerms?.forwardsMasks) return written;
        const found = here.get(written) ?? restore(written);
        here.set(written, found);
        return found.value;
      });
      if (here.size > 0) routes?.checkHost(text, restored, argument);
      for (const [written, { mask, inFile }] of here) {
        if (!mask) continue;
        let route: MaskUse["route"];
        if (inFile) route = "file";
        else if (routes?.isSameLink(mask, restored, argument)) route = "link";
        // A browser's tool sends what it types to whichever page is open.
        else if (routes?.isSameTool(mask) && !resolvesHandles) route = "tool";
        uses.push({ written, argument, mask, route });
      }
      return restored;
    });
    return { uses, args: changed };
  }

  /** What each handle stands for in the file that is being written. A tool with any other way out has no such file. */
  async #heldByTarget(args: Args, paths: readonly string[]): Promise<Map<string, string>> {
    const { rule, maskTerms } = this.#call;
    const { risk, urlArguments, commandArgument, destinationsOf } = rule;
    const confined = urlArguments.length === 0 && !commandArgument && destinationsOf(args).length === 0;
    const readTarget = maskTerms?.readTarget;
    const file = paths.length === 1 ? paths[0] : undefined;
    if ((risk !== "write" && risk !== "destructive") || !confined) return new Map();
    const text = readTarget ? await readTarget(args) : file === undefined ? "" : textOf(file);
    const held = masksIn(this.vault.redactorFor(paths), text);
    if (file !== undefined) this.vault.remember(file, text);
    for (const [written, value] of held) {
      const mask = this.#masks.get(written);
      // Registered secrets go back only to a file on disk, and masks only in their own conversation.
      const allowed = isMask(written) ? mask && (!readTarget || mask.value !== undefined) : !readTarget;
      if (!allowed && value !== written) held.delete(written);
    }
    for (const [written, { value = "" }] of this.#masks) {
      if (!held.has(written) && value.length >= MIN_DISTINCTIVE_LENGTH && text.includes(value))
        held.set(written, value);
    }
    return held;
  }

  #secretOf(written: string): KnownSecret | undefined {
    const spelt = decodeURIComponent(written);
    return this.vault.known.find(({ handle }) => handle === spelt);
  }

  /** Only the URLs that the policy names and checks can prove a host. */
  #urlsOf(args: Args): string[] {
    return this.#call.rule.urlArguments
      .flatMap((name) => argumentValues(args, name).flat())
      .filter((url) => typeof url === "string");
  }
}

function boundToFile(written: string): Error {
  return handleRefused(`${written} can only be written back, whole, to a file that holds that secret.`);
}

function unknownHandle(written: string): Error {
  return handleRefused(
    isMask(written)
      ? `${written} is not a mask of this conversation: it is miscopied, or has expired. This call did not run. ` +
          "For a fresh mask, repeat the call that gave it or, if it came from a file, read it again."
      : `${written} is not one of your handles. Copy a handle exactly.`,
  );
}
