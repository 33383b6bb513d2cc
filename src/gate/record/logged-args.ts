// What the log keeps of a call, so that a policy can be learned from it or tried against it.
import { isSecretField, pairedNames } from "../../content/redact/index.js";
import type { Redactor } from "../../content/secrets/redactor.js";
import type { Vault } from "../../content/secrets/vault.js";
import type { Rule } from "../../policy/index.js";
import { type LoggedCall, omitted } from "../../policy/logged-call.js";
import { type Role, roleOf } from "../../policy/roles.js";
import { isRecord } from "../../verify/arguments.js";
import type { Json, JsonObject } from "../../verify/canonical.js";
import type { Call } from "../call.js";
import type { Judged } from "../decide/decide.js";
import { leavesOf } from "../decide/origins.js";

const MAX_TEXT = 256;
const MAX_CHARACTERS = 4096;
const VALUE_COST = 8;
const MAX_INEXACT = 20;
const MIN_SECRET_LENGTH = 3;

const within = (name: string, key: string): string => (name ? `${name}.${key}` : key);

const CARD_FIELD = /(^|[._-])(pin|cv[vc]2?|otp|card([_-]?number)?)$/i;

/** The names that an entry goes by apart from its key: the flag before it, or its pair's or holder's name. */
export function labelsOf(holder: Json[] | JsonObject, key: string, name: string): string[] {
  if (!Array.isArray(holder)) return /^value$/i.test(key) ? [name, ...pairedNames(holder, key)] : [];
  const before = holder[Number(key) - 1];
  return typeof before === "string" && before.startsWith("-") && before.length <= MAX_TEXT ? [before] : [];
}

/** Secrets that the redactor misses, since it judges only text, and knows nothing of flags. */
export function isLabelledSecret(value: string | number, name: string, labels: string[]): boolean {
  const text = String(value);
  if (CARD_FIELD.test(name) && /^[\d -]{3,}$/.test(text)) return true;
  return (typeof value === "number" ? [name, ...labels] : labels).some((label) => isSecretField(label, text));
}

/** Long text is left out whole: a cut could keep half of a secret, and redacting all of it would be slow. */
function loggedArgs(
  tool: string,
  json: JsonObject,
  redactor: Redactor,
  roles: LoggedCall["roles"] = {},
): Pick<LoggedCall, "args" | "inexact"> {
  const inexact = new Set<string>();
  let room = MAX_CHARACTERS;

  function fits(size: number, name: string): boolean {
    const enough = size + VALUE_COST <= room;
    if (enough) room -= size + VALUE_COST;
    else inexact.add(name);
    return enough;
  }

  function bound(value: Json, name: string, labels: string[] = []): Json {
    if ((typeof value === "string" || typeof value === "number") && isLabelledSecret(value, name, labels)) {
      inexact.add(name);
      return omitted(String(value));
    }
    if (typeof value === "string") {
      const wanted = value.length <= MAX_TEXT || Object.hasOwn(roles, name) || roleOf(tool, name);
      if (wanted && fits(value.length, name)) return value;
      inexact.add(name);
      return omitted(value);
    }
    if (typeof value !== "object" || value === null) return value;
    const entries: [string, Json][] = [];
    for (const [key, item] of Object.entries(value)) {
      if (!fits(key.length, name)) break;
      entries.push([
        key,
        bound(item, Array.isArray(value) ? name : within(name, key), labelsOf(value, key, name)),
      ]);
    }
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  function noteMasked(before: unknown, after: unknown, name: string): void {
    if (before === after) return;
    if (typeof before !== "object" || typeof after !== "object" || !before || !after) inexact.add(name);
    else {
      for (const [key, item] of Object.entries(before))
        noteMasked(item, Reflect.get(after, key), isRecord(before) ? within(name, key) : name);
    }
  }

  const bounded = bound(json, "");
  const args = redactor.deep(bounded) as JsonObject;
  noteMasked(bounded, args, "");
  if (inexact.size === 0) return { args };
  const names = [...inexact];
  // A key can be a secret too.
  const listable = names.length <= MAX_INEXACT && names.every((name) => redactor.text(name) === name);
  return { args, inexact: listable ? names : [""] };
}

function rolesOf({ pathArguments, urlArguments, commandArgument }: Rule): LoggedCall["roles"] {
  const roles: [string, Role][] = [
    ...pathArguments.map((name): [string, Role] => [name, "paths"]),
    ...urlArguments.map((name): [string, Role] => [name, "urls"]),
  ];
  if (commandArgument) roles.push([commandArgument, "command"]);
  return roles.length > 0 ? Object.fromEntries(roles) : undefined;
}

/** `paths` are the files that the call names, which decide how text is redacted. */
export function loggedCall(
  call: Call,
  { given, decision }: Judged,
  paths: readonly string[] = [],
): LoggedCall {
  const { tool, rule, secrets, job } = call;
  const roles = rolesOf(rule);
  return {
    ...loggedArgs(tool, given.json, secrets.vault.redactorFor(paths), roles),
    ...(!given.plain && { inexact: [""] }),
    verdict: decision.verdict,
    kind: job?.kind ?? "closure",
    ...(decision.reason !== "no_policy" && { risk: rule.risk }),
    ...(roles && { roles }),
  };
}

/** A rule's error may quote an argument without the name by which the log knows it for a secret. */
export function loggedCause(call: Call, judged: Judged, cause: string): string {
  const kept = new Set(leavesOf(loggedCall(call, judged, judged.decision.paths).args));
  const quoted = leavesOf(judged.given.json)
    .filter((value) => !kept.has(value))
    .flatMap((value) => [String(value), JSON.stringify(String(value)).slice(1, -1)])
    .filter((text) => text.length >= MIN_SECRET_LENGTH && cause.includes(text))
    .sort((a, b) => b.length - a.length);
  return call.secrets.redactor.text(quoted.reduce((rest, text) => rest.replaceAll(text, "[hidden]"), cause));
}

export function loggedUnlistedCall(tool: string, json: JsonObject, vault: Vault): LoggedCall | undefined {
  if (!isRecord(json)) return undefined;
  // With no policy to name the files, any short argument may be one.
  const files = Object.values(json).filter(
    (value): value is string => typeof value === "string" && value.length <= MAX_TEXT,
  );
  return { ...loggedArgs(tool, json, vault.redactorFor(files)), verdict: "deny" };
}
