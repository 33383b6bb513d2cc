// Values that stand under a secret's name and are none: versions, routes, public addresses and translated labels.
import type { NameKind } from "./names.js";

const PART = String.raw`(?:0|[1-9]\d{0,2}|[x*])`;
const TAG = String.raw`(?:[-+][\w.+-]{1,48})?`;
const OPERATOR = "(?:[~^]|[<>=~!]?=|[<>]|~>) ?";
/** With no operator it takes three parts or a wildcard, and short ones, since "12.11.1990" is a likely password. */
const BOUND = String.raw`(?:${OPERATOR}v?\d{1,3}(?:\.(?:\d{1,8}|[x*])){0,2}${TAG}|v?${PART}\.(?:${PART}\.${PART}${TAG}|[x*]))`;
const VERSION = new RegExp(
  String.raw`^${BOUND}(?:(?:,? | ?\|\| ?| - |,)${BOUND})*(?:\(.*\))?$|^(?:workspace|catalog|npm|jsr|link|file|github):[\w@/.*^~#-]*$|^latest$`,
);

const ROUTE_WORD = String.raw`(?:v\d{1,2}|oauth2|2fa|[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*)`;
const ROUTE = new RegExp(String.raw`^#?(?:/[:{[.]?${ROUTE_WORD}(?:[-_.]${ROUTE_WORD})*[}\]?]?)+/?$`);

/** An account or a coin on a chain. A private key is longer, or has another prefix. */
const ADDRESS =
  /(?:^|:)0x[\da-fA-F]{40}$|^0x[\da-f]{1,64}::\w+::\w+$|^(?:bc|tb|ltc|addr|cosmos)1[02-9ac-hj-np-z]{38,}$/;

const PROSE = /^[\p{L}\p{M}\s\p{Pi}\p{Pf}\u200b-\u200f.,:'/?!()¿¡·…–、。，：？！（）・؟،।՝՞་།។៖-]+$/u;
const OTHER_SCRIPT = /(?!\p{Script=Latin})\p{L}/u;
/** In the Latin script only its meaning tells "Passwort" from "Sunshine". These say "password" or "secret". */
const TRANSLATIONS = new RegExp(
  [
    "passwort|passord|kennwort|wachtwoord|wagwoord|l[öøo][sy]enord|adgangskode|kodeord|lykilorð|salas[aõ]na",
    "contrase[nñ]|contrasenya|contrasi(?:na|gn)|senha|palavra.passe|mot de passe|pasahitz|pasvorto|clave",
    "parol[aăeė]?|parool|has[łl]o|heslo|geslo|lozink|zapork|jelsz[óa]|slaptažod|[şšs][iî]fr[aeəu]|fjalëkalim",
    "cyfrinair|pasfhocal|focal faire|facal.faire|ger.tremen|kata (?:sandi|laluan)|katalaluan|mật khẩu|nenosiri",
    "geheimnis|secreto|segre[dt]o|hemlig|hemmelig|salaisuus",
  ].join("|"),
  "iu",
);
const ONLY_A_TRANSLATION = new RegExp(`^(?:${TRANSLATIONS.source})\\p{L}?$`, "iu");

function unescaped(text: string): string {
  return text
    .replace(/\\+t/g, " ")
    .replace(/\\+u([\da-f]{4})/gi, (_, unit) => String.fromCharCode(Number.parseInt(unit, 16)));
}

/** Words as a screen shows them. A digit, a symbol or words run together make a password of them. */
function isLabel(kind: NameKind, written: string): boolean {
  const text = written.includes("\\") ? unescaped(written) : written;
  if (!PROSE.test(text)) return false;
  if (/^\S*(?:\p{Ll}\p{Lu}\S*|\p{LC}!)$/u.test(text)) return false;
  // A machine makes keys and tokens, of ASCII.
  if (OTHER_SCRIPT.test(text) || (kind !== "password" && /\P{ASCII}/u.test(text))) return true;
  return (/^[¿¡]?\p{Lu}|\s/u.test(text) ? TRANSLATIONS : ONLY_A_TRANSLATION).test(text);
}

export function isHarmless(kind: NameKind, value: string): boolean {
  return (
    VERSION.test(value) ||
    ROUTE.test(value) ||
    (kind === "maybe" && ADDRESS.test(value)) ||
    isLabel(kind, value)
  );
}
