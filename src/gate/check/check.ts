// Check: size, secrets and names on the raw arguments, then the tool's own schema. What comes out is final.
import { CallSecrets } from "../../content/secrets/call-secrets.js";
import type { Vault } from "../../content/secrets/vault.js";
import { mapDeep } from "../../content/secrets/walk.js";
import { findUndeclared, misnamedArguments, type Rule } from "../../policy/index.js";
import { printable } from "../../visible.js";
import type { Arrival, CheckedCall } from "../call.js";
import { Refusal } from "../refusal.js";
import { isPlainObject, snapshot } from "./arguments.js";
import { findStripped } from "./stripped.js";

const MAX_NAMES_SHOWN = 10;
const ONE_VALUE = { type: "object", properties: { input: {} }, additionalProperties: false };
/** For each rule, the last input schema that was found to have all of its names. */
const fitting = new WeakMap<Rule, object>();

function quoted(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => `"${printable(name, 100)}"`);
  return shown.join(", ") + (names.length > shown.length ? ` and ${names.length - shown.length} more` : "");
}

function refuseUndeclared(undeclared: readonly string[], where = ""): void {
  if (undeclared.length === 0) return;
  throw new Refusal(
    "undeclared_argument",
    `This tool does not take ${quoted(undeclared)}${where}. Use only its schema's names.`,
  );
}

/** A model that holds a secret's value got it by a leak, and no tool may pass it on. */
export function refuseKnownValues(vault: Vault, args: unknown): void {
  if (vault.known.length === 0) return;
  const check = (text: string): string => {
    const name = vault.nameIn(text);
    if (name === undefined) return text;
    throw new Refusal(
      "secret_in_arguments",
      `The arguments hold the value of the secret ${name}. Where it is needed, write ${vault.named(name).handle}.`,
    );
  };
  mapDeep(args, { text: check, key: check });
}

/** A rule about an argument that does not exist is most likely a typo, which leaves the real one unchecked. */
function refuseMisnamed(rule: Rule, schema: object, parsed: unknown): void {
  const named = isPlainObject(parsed);
  const input = named ? schema : ONE_VALUE;
  if (fitting.get(rule) === input) return;
  const misnamed = misnamedArguments(rule, input);
  if (misnamed.length === 0) fitting.set(rule, input);
  // A schema's transform may add or rename arguments, and the policy is about the final ones.
  const missing = misnamed.filter(
    (name) => !named || !Object.hasOwn(parsed, name.split(/[.[]/, 1)[0] ?? name),
  );
  if (missing.length === 0) return;
  throw new Refusal("policy_mismatch", `The policy names ${quoted(missing)}, which this tool does not take.`);
}

export function checkNames(vault: Vault, schema: object, given: unknown): void {
  refuseKnownValues(vault, given);
  refuseUndeclared(findUndeclared(schema, given));
}

/** A tool that takes one string is shown to the model, and to the policy, as taking `input`. */
export function checkParsed(
  rule: Rule,
  schema: object,
  given: unknown,
  parsed: unknown,
): Record<string, unknown> {
  refuseUndeclared(findStripped(schema, given, parsed), " together with the other arguments");
  refuseMisnamed(rule, schema, parsed);
  return isPlainObject(parsed) ? parsed : { input: parsed };
}

export async function check(call: Arrival, repaired: unknown): Promise<CheckedCall> {
  const { rule, given, seal } = call;
  const input = snapshot(given, rule.maxInputBytes);
  // Asked for before anything else is awaited, since the name depends on the order of arrival.
  const name = await call.nameFor(input.hash);
  call.draft.note({ task: name.task });
  checkNames(seal.vault, call.schema(), given);
  const { args, signal, run } = await call.parse(repaired);
  return Object.assign(call, {
    task: name.task,
    formerTask: name.formerTask,
    input,
    args: checkParsed(rule, call.schema(), repaired, args),
    signal,
    secrets: new CallSecrets(seal.vault, call),
    runClosure: isPlainObject(args) ? run : (final, ...rest) => run(final.input, ...rest),
  } satisfies Partial<CheckedCall>);
}
