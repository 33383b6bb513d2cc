// Whether a mask is going back where it came from, and how its value is spelt there.
import type { Rule } from "../../policy/index.js";
import { roleOf } from "../../policy/roles.js";
import { reaches } from "./binding.js";
import { handleRefused } from "./handles.js";
import { linkHash } from "./links.js";
import { isJson, type Mask } from "./masks.js";
import { mapDeep } from "./walk.js";

type Args = Record<string, unknown>;

const ANY_URL = /^[a-z][a-z\d+]{0,15}:\/\/\S+$/i;
/** A person who signs sees the mask, so its value must not change what the text around it means. */
const ONE_WORD = /^[\w+/=.:@%,][\w+/=.:@%,~-]*$/;
const ONE_NAME = /^[\w+=@%,-][\w+=.@%,~-]*$/;

const hostOf = (url: string): string | undefined => (URL.canParse(url) ? new URL(url).host : undefined);

/** Where one call can send things, by its policy and, where that names nothing, by its arguments. */
export class Routes {
  readonly #tool: string;
  readonly #rule: Rule;
  /** It has a command, or a destination that is no URL. */
  readonly #handsOn: boolean;
  #hasUrl: boolean;

  constructor(tool: string, rule: Rule, args: Args) {
    this.#tool = tool;
    this.#rule = rule;
    this.#hasUrl = rule.urlArguments.length > 0;
    let handsOn =
      rule.commandArgument !== undefined ||
      rule.risk === "code_exec" ||
      rule.destinationsOf(args).some(({ argument }) => !rule.urlArguments.includes(argument));
    mapDeep(args, {
      key: (key) => key,
      text: (text, path) => {
        const role = roleOf(tool, path.at(-1) ?? "");
        handsOn ||= role === "command" || role === "destinations";
        this.#hasUrl ||= role === "urls" || ANY_URL.test(text);
        return text;
      },
    });
    this.#handsOn = handsOn;
  }

  /** A file that is written is a destination, unless it holds the secret already. */
  isSameTool(mask: Mask): boolean {
    const { risk, pathArguments } = this.#rule;
    const writesFiles = risk !== "read" && pathArguments.length > 0;
    return mask.tools.has(this.#tool) && !this.#handsOn && !this.#hasUrl && !writesFiles;
  }

  /** `restored` is the argument's whole text, with values in place. A link in a mail's body is not being opened. */
  isSameLink(mask: Mask, restored: string, argument: string): boolean {
    const { urlArguments } = this.#rule;
    const opened =
      urlArguments.length > 0 ? reaches(urlArguments, argument) : roleOf(this.#tool, argument) === "urls";
    return opened && !this.#handsOn && mask.links.has(linkHash(restored) ?? "");
  }

  /** Throws `secret_refused` where the value cannot be put safely. */
  spell(mask: Mask, value: string, text: string, argument: string): string {
    const { pathArguments, commandArgument } = this.#rule;
    const isPath = reaches(pathArguments, argument);
    if (isPath || argument === commandArgument) {
      if ((isPath ? ONE_NAME : ONE_WORD).test(value)) return value;
      throw handleRefused(
        "This mask's value has characters that would change the meaning of a path or a command. " +
          "Write the mask to a file, and use that file.",
      );
    }
    // What was part of a URL is escaped already.
    if (this.#isUrl(text, argument)) return mask.links.size > 0 ? value : encodeURIComponent(value);
    return /["\\\n\r\t]/.test(value) && isJson(text) ? JSON.stringify(value).slice(1, -1) : value;
  }

  checkHost(text: string, restored: string, argument: string): void {
    if (!this.#isUrl(text, argument) || hostOf(text) === hostOf(restored)) return;
    throw handleRefused("A mask cannot be part of a URL's host.");
  }

  #isUrl(text: string, argument: string): boolean {
    return reaches(this.#rule.urlArguments, argument) || ANY_URL.test(text);
  }
}
