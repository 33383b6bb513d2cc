import { eachMatchAt } from "./cues.js";
import { namesAnId } from "./names.js";
import { endOfMatch, type SecretFamily, type SecretSpan } from "./spans.js";
import { isPlaceholder, looksGenerated } from "./values.js";

/** `{20}` then `*`, because V8 keeps a stack entry for each character that `{20,}` matches. */
const atLeast = (count: number, set: string): string => `[${set}]{${count}}[${set}]*`;
const ALNUM = "A-Za-z0-9";
const URL_SAFE = "\\w-";

/** Prefixes, and what follows. No body can fail after an unbounded run, which keeps the search linear. */
const PROVIDER_KEYS: readonly (readonly [prefixes: string, body: string])[] = [
  ["sk-", atLeast(20, URL_SAFE)], // OpenAI, Anthropic, OpenRouter, DeepSeek
  ["sk_live_ sk_test_ rk_live_ rk_test_", atLeast(16, ALNUM)], // Stripe
  ["whsec_", atLeast(24, `${ALNUM}+/=`)],
  ["ghp_ gho_ ghu_ ghs_ ghr_", atLeast(30, ALNUM)],
  ["github_pat_", atLeast(30, "\\w")],
  ["glpat-", atLeast(20, URL_SAFE)],
  ["xoxa- xoxb- xoxe- xoxp- xoxr- xoxs-", atLeast(16, URL_SAFE)], // Slack
  ["xapp-", atLeast(24, URL_SAFE)],
  ["AKIA ASIA", "[A-Z0-9]{16}\\b"], // AWS
  ["AIza", atLeast(35, URL_SAFE)], // Google
  ["GOCSPX-", atLeast(24, URL_SAFE)],
  ["ya29.", atLeast(30, URL_SAFE)],
  ["npm_", atLeast(36, ALNUM)],
  ["pypi-", atLeast(50, URL_SAFE)],
  ["hf_", atLeast(30, ALNUM)], // Hugging Face
  ["gsk_", atLeast(40, ALNUM)], // Groq
  ["xai-", atLeast(40, ALNUM)],
  ["pplx-", atLeast(40, ALNUM)],
  ["tvly-", atLeast(24, URL_SAFE)],
  ["lsv2_", atLeast(30, "\\w")], // LangSmith
  ["SG.", `[\\w-]{22}\\.${atLeast(40, URL_SAFE)}`], // SendGrid
  ["shpat_ shpca_ shppa_ shpss_", atLeast(32, ALNUM)], // Shopify
  ["doo_v1_ dop_v1_ dor_v1_", atLeast(64, ALNUM)], // DigitalOcean
  ["lin_api_", atLeast(32, ALNUM)], // Linear
  ["ntn_", atLeast(40, ALNUM)], // Notion
  ["hvs.", atLeast(24, URL_SAFE)], // Vault
  ["dckr_pat_", atLeast(24, URL_SAFE)],
];

export const TOKEN_PREFIXES: readonly string[] = [
  ...PROVIDER_KEYS.flatMap(([prefixes]) => prefixes.split(" ")),
  "eyJ",
  "Bearer ",
  "hooks.slack.com/services/",
];

const anyOf = (words: readonly string[]): string => `(?:${words.join("|").replaceAll(".", "\\.")})`;
const TOKEN = new RegExp(anyOf(TOKEN_PREFIXES), "y");
const PROVIDER_KEY = new RegExp(
  PROVIDER_KEYS.map(([prefixes, body]) => anyOf(prefixes.split(" ")) + body).join("|"),
  "y",
);
const DOTTED = /[\w-]*(?:\.[\w-]+){0,4}/y;
const CREDENTIAL = /[\w+/~.-]*={0,2}/y;
/** Not inside a word. An escape such as `\n` or `%3D`, or a terminal colour, is no part of one. */
const BOUNDARY = /(?<=^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\[[\d;]{0,12}m)/y;

const NAME_BEFORE = /(?<=([\w-]{1,96})(?:\\{0,7}")?[:=] ?(?:\\{0,7}")?)/y;

function isJwt(token: string): boolean {
  const [header = "", payload = "", ...rest] = token.split(".");
  return header.length >= 12 && (payload.startsWith("eyJ") || (payload.length >= 3 && rest.length > 0));
}

/** Some APIs sign their cursors. */
function isId(text: string, start: number): boolean {
  NAME_BEFORE.lastIndex = start;
  const name = NAME_BEFORE.exec(text)?.[1];
  return (
    name !== undefined &&
    /[a-z]/.test(name) &&
    (/cursor$/i.test(name) || (/token$/i.test(name) && namesAnId(name)))
  );
}

function isKey(token: string): boolean {
  return (
    !isPlaceholder(token) && (/^A[KS]IA/.test(token) || /[A-Za-z\d]{16}/.test(token) || looksGenerated(token))
  );
}

/** Secrets that announce themselves by a prefix. */
export function findTokens(text: string, cues: readonly number[], found: SecretSpan[]): void {
  const take = (
    family: SecretFamily,
    start: number,
    end: number,
    accepts: (token: string) => boolean,
  ): number => {
    if (accepts(text.slice(start, end))) found.push({ start, end, family });
    return end;
  };
  eachMatchAt(cues, TOKEN, text, ({ 0: prefix, index }, after) => {
    if (endOfMatch(BOUNDARY, text, index) < 0) return after;
    if (prefix === "eyJ")
      return take(
        "jwt",
        index,
        endOfMatch(DOTTED, text, index),
        (token) => isJwt(token) && !isId(text, index),
      );
    if (prefix === "Bearer " || prefix.startsWith("hooks")) {
      const family = prefix === "Bearer " ? "authorization" : "provider-key";
      const end = endOfMatch(CREDENTIAL, text, after);
      take(
        family,
        after,
        end,
        (token) => token.length >= 16 && looksGenerated(token) && !isPlaceholder(token),
      );
      return family === "authorization" ? after : end;
    }
    const end = endOfMatch(PROVIDER_KEY, text, index);
    return end < 0 ? after : take("provider-key", index, end, isKey);
  });
}
