import { sha256 } from "#crypto";
import { canonicalJson, type JsonObject } from "./canonical.js";

export const INTENT_VERSION = "callseal.intent.v1";
/** That of an intent with a `user`, so that a checker which knows of no users takes none for a call with no owner. */
export const USER_INTENT_VERSION = "callseal.intent.v2";

/** Stands for a secret in an intent's arguments. */
export const HIDDEN_VALUE: RegExp = /\[hidden:[a-z-]{1,32}:[\da-f]{32}[\da-f]*\]/g;

/** Everything that an agent's key or a person's passkey signs about one call. */
export interface Intent {
  version: typeof INTENT_VERSION | typeof USER_INTENT_VERSION;
  agent: string;
  /** The id of the user whom the call belongs to. */
  user?: string;
  thread: string;
  /** Names this one call within its thread. It is the same on every resume and replay. */
  task: string;
  tool: string;
  /** The final arguments, as the tool receives them, but for a handle or a mask in place of each secret. */
  args: JsonObject;
  /** The hash of the policy that judged the call. */
  policy: string;
  nonce: string;
  /** ISO 8601, in UTC. */
  expiresAt: string;
}

export function hasKnownVersion({ version, user }: Pick<Intent, "version" | "user">): boolean {
  return user === undefined
    ? version === INTENT_VERSION
    : version === USER_INTENT_VERSION && typeof user === "string";
}

/** The intent that an editor answers for. It runs only if the gate, judging the edit, comes to these very arguments. */
export function editedIntent(intent: Intent, set: JsonObject): Intent {
  return { ...intent, args: { ...intent.args, ...set } };
}

/** The 32 bytes that get signed, as base64url. Every signer and checker computes them for itself. */
export function challengeOf(intent: Intent): string {
  return sha256(canonicalJson(intent));
}
