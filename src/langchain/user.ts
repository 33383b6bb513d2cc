// Whom a run is for. Only the application's own function says, and it sees the config alone.
import { messageOf } from "../errors.js";
import type { ToolCall } from "../gate/call.js";
import type { User } from "../policy/index.js";
import { sha256 } from "../verify/crypto.node.js";
import { applicationsKeys } from "./internals.js";
import type { SealContext, UserOption } from "./seal-context.js";
import type { Step } from "./step.js";

const MAX_ID_LENGTH = 256;

/** Each of a conversation's users has their own cache and masks. */
export function audienceOf(conversation: string, user: User | undefined): string {
  return user ? JSON.stringify([conversation, user.id]) : conversation;
}

/** What a model's provider is told of the user. */
export function hashedUser(user: User | undefined): string | undefined {
  return user && sha256(`callseal.user ${user.id}`);
}

export type Whose = Pick<ToolCall, "user" | "noUser">;

const warned = new WeakSet<UserOption>();

/** A number is not made into text, because a rule that compares it with a record's number would then never hold. */
function faultOf(id: unknown): string | undefined {
  if (typeof id === "number" || typeof id === "bigint") return "its id is a number. Give String(id)";
  if (typeof id !== "string") return "it has no id that is a string. Give { id }";
  if (id === "" || id.length > MAX_ID_LENGTH || !id.isWellFormed())
    return `its id is not well-formed text of 1 to ${MAX_ID_LENGTH} characters`;
  return undefined;
}

/** A subagent works for its caller's user. */
export async function userOf({ user }: SealContext, { config, caller }: Step): Promise<Whose> {
  if (caller?.call.user || !user) return { user: caller?.call.user };
  try {
    const given = await user({ configurable: applicationsKeys(config), context: config?.context });
    if (!given) return { user: undefined, noUser: {} };
    const { id } = given;
    const fault = faultOf(id);
    if (!fault) return { user: { ...given, id } };
    const cause = `What user() gave is no user: ${fault}.`;
    if (!warned.has(user)) process.stderr.write(`callseal: ${cause}\n`);
    warned.add(user);
    return { user: undefined, noUser: { cause } };
  } catch (error) {
    return { user: undefined, noUser: { cause: `user() threw: ${messageOf(error)}` } };
  }
}
