// The one place where a handle becomes its value.
import type { Decision, Rule } from "../../policy/index.js";
import { argumentValues } from "../../verify/arguments.js";
import { checkArgument, checkHosts, reaches } from "./binding.js";
import { masksOf } from "./file-masks.js";
import { HANDLE_LIKE, handleRefused } from "./handles.js";
import type { KnownSecret } from "./known.js";
import type { Redactor } from "./redactor.js";
import type { Vault } from "./vault.js";
import { mapDeep } from "./walk.js";

type Args = Record<string, unknown>;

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

/** The secrets of one call. */
export class CallSecrets {
  readonly vault: Vault;
  readonly #rule: Rule;
  readonly #toolResolves: boolean;
  #files: readonly string[] = [];
  #delivers = false;

  /** With `toolResolves`, the tool gets handles, and calls `resolve` once it knows where the text is going. */
  constructor(vault: Vault, rule: Rule, toolResolves: boolean) {
    this.vault = vault;
    this.#rule = rule;
    this.#toolResolves = toolResolves;
  }

  /** For everything that comes out of the call. */
  get redactor(): Redactor {
    return this.vault.redactorFor(this.#files);
  }

  /** Whether `reveal` met a handle or mask, so that the tool may hold a value. */
  get delivers(): boolean {
    return this.#delivers;
  }

  /** The arguments as the tool gets them. Throws `secret_refused` for a handle that may not be where it is. */
  reveal(args: Args, { paths = [] }: Decision): Args {
    const rule = this.#rule;
    this.#files = paths;
    let masks: Map<string, string> | undefined;
    let urls: string[] | undefined;
    return eachText(args, (text, argument) =>
      text.replace(HANDLE_LIKE, (written) => {
        this.#delivers = true;
        if (reaches(rule.pathArguments, argument) || argument === rule.commandArgument) {
          throw handleRefused("A handle cannot be part of a path or a command.");
        }
        const secret = this.#secretOf(written);
        if (!secret || !reaches(rule.secrets[secret.name] ?? [], argument)) {
          masks ??= this.#writesOneFile(args) ? masksOf(this.vault, paths[0] as string) : new Map();
          const restored = masks.get(written);
          if (restored !== undefined) return restored;
        }
        if (!secret) throw unknownHandle(written);
        checkArgument(secret, rule, argument);
        if (this.#toolResolves && secret.hosts.length > 0) return written;
        urls ??= this.#urlsOf(args);
        const needsHosts = this.#toolResolves || rule.urlArguments.length > 0;
        if (needsHosts || secret.hosts.length > 0) checkHosts(secret, urls);
        // Escaped, a value cannot move a URL to another host or path.
        const inUrl = isEscaped(written) || reaches(rule.urlArguments, argument) || WHOLE_URL.test(text);
        return inUrl ? encodeURIComponent(secret.value) : secret.value;
      }),
    );
  }

  /** `text` with values in place of handles, if each may go in `argument` and to `url`. Else throws `secret_refused`. */
  resolve(text: string, { argument, url }: { argument: string; url: string | URL }): string {
    return text.replace(HANDLE_LIKE, (written) => {
      const secret = this.#secretOf(written);
      if (!secret) throw unknownHandle(written);
      checkArgument(secret, this.#rule, argument);
      checkHosts(secret, [String(url)]);
      return isEscaped(written) ? encodeURIComponent(secret.value) : secret.value;
    });
  }

  #secretOf(written: string): KnownSecret | undefined {
    const spelt = decodeURIComponent(written);
    return this.vault.known.find(({ handle }) => handle === spelt);
  }

  /** A tool with any other way out could send a restored value there. */
  #writesOneFile(args: Args): boolean {
    const { risk, urlArguments, commandArgument, destinationsOf } = this.#rule;
    const confined = urlArguments.length === 0 && !commandArgument && destinationsOf(args).length === 0;
    return (risk === "write" || risk === "destructive") && confined && this.#files.length === 1;
  }

  /** Only the URLs that the policy names and checks can prove a host. */
  #urlsOf(args: Args): string[] {
    return this.#rule.urlArguments
      .flatMap((name) => argumentValues(args, name).flat())
      .filter((url) => typeof url === "string");
  }
}

function unknownHandle(written: string): Error {
  return handleRefused(
    /^(<|%3C)SECRET/i.test(written)
      ? `${written} is not one of your handles. Copy a handle exactly.`
      : `${written} masks a secret. It can only be written back, whole, to a file that holds that secret. ` +
          "If this is that file, read it again and use the new mask, or edit only the other lines.",
  );
}
