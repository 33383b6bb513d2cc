// Whom a run is for. Only the application's own function says, and it sees the config alone.
import { Refusal } from "../gate/refusal.js";
import type { User } from "../policy/index.js";
import type { SealContext } from "./seal-context.js";
import type { Step } from "./step.js";

const MAX_ID_LENGTH = 256;

/** Throws a `Refusal` on a seal that has `user`, when that gives nobody. A subagent works for its caller's user. */
export async function userOf({ user }: SealContext, { config, caller }: Step): Promise<User | undefined> {
  if (caller?.call.user || !user) return caller?.call.user;
  const { configurable, context } = config ?? {};
  const given = await user({ configurable, context });
  const id: unknown = given?.id;
  if (typeof id === "string" && id !== "" && id.length <= MAX_ID_LENGTH && id.isWellFormed())
    return { ...given, id };
  throw new Refusal("no_user", "This call did not run, because nobody is signed in.");
}
