// The checks that need a call's raw arguments, before the tool's schema strips or fills in any.
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { isZodSchemaV4 } from "@langchain/core/utils/types";
import { toJSONSchema } from "zod/v4/core";
import type { Vault } from "../content/secrets/vault.js";
import { mapDeep } from "../content/secrets/walk.js";
import { isPlainObject } from "../gate/check/arguments.js";
import { Refusal } from "../gate/refusal.js";
import { findUndeclared, misnamedArguments, type Rule } from "../policy/index.js";
import { printable } from "../visible.js";

const MAX_NAMES_SHOWN = 10;
const ONE_VALUE = { type: "object", properties: { input: {} }, additionalProperties: false };
const inputSchemas = new WeakMap<object, object>();
/** For each rule, the last input schema that was found to have all of its names. */
const fitting = new WeakMap<Rule, object>();

/** What a tool accepts, as JSON Schema. LangChain's own conversion would close a schema that allows extras. */
export function inputSchemaOf(schema: object): object {
  let converted = inputSchemas.get(schema);
  if (!converted) {
    converted = isZodSchemaV4(schema)
      ? toJSONSchema(schema as never, { io: "input", unrepresentable: "any" })
      : (toJsonSchema(schema as never) as object);
    inputSchemas.set(schema, converted);
  }
  return converted;
}

function quoted(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => `"${printable(name, 100)}"`);
  return shown.join(", ") + (names.length > shown.length ? ` and ${names.length - shown.length} more` : "");
}

export function refuseUndeclared(schema: object, args: unknown): void {
  const undeclared = findUndeclared(inputSchemaOf(schema), args);
  if (undeclared.length === 0) return;
  throw new Refusal(
    "undeclared_argument",
    `This tool does not take ${quoted(undeclared)}. Use only its schema's names.`,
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
export function refuseMisnamed(rule: Rule, schema: object, parsed: unknown): void {
  const named = isPlainObject(parsed);
  const input = named ? inputSchemaOf(schema) : ONE_VALUE;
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
