// The application's answers to a request, on behalf of the call's own user.
import { CallsealError, invalidOption, messageOf, serviceStatusOf } from "../../errors.js";
import type { Authority, RecordedRequest } from "../../protocol/authority.js";
import type { JsonObject } from "../../verify/canonical.js";
import { challengeOf, editedIntent } from "../../verify/intent.js";
import { confirmationPayload } from "../../verify/receipt.js";
import type { SealState } from "../call.js";
import { snapshot } from "../check/arguments.js";
import { refuseKnownValues } from "../check/check.js";
import { differences } from "./edit.js";

const MAX_REASON_LENGTH = 2000;
const MAX_EDIT_BYTES = 1_000_000;
const CODES_BY_STATUS = new Map<number, CallsealError["code"]>([
  [403, "forbidden"],
  [404, "not_found"],
  [409, "conflict"],
] as const);

/** A user, or their id. */
export type UserOrId = string | { readonly id: string };

export interface ConfirmOptions {
  /** Who said yes. It must be the call's own user, and a seal with `user` requires it. */
  user?: UserOrId;
  /** New values for some of the arguments in the policy's `editable`. */
  edit?: Readonly<Record<string, unknown>>;
}

export interface RejectOptions {
  /** With it, only this user's own request can be rejected. */
  user?: UserOrId;
  /** The model reads it. */
  reason?: string;
}

/** A `user` that is there but empty is a visitor who has not signed in, and must not count as "anyone". */
function userIdIn(method: string, options: { user?: unknown }): string | undefined {
  if (!("user" in options)) return undefined;
  const id: unknown = typeof options.user === "string" ? options.user : Object(options.user).id;
  if (typeof id === "string" && id !== "") return id;
  throw invalidOption(`${method} was given an empty user. Give the signed-in user, or their id as a string.`);
}

/** The application gets the same codes from a shared service as from the embedded one. */
function asIfEmbedded(error: unknown): never {
  const code = CODES_BY_STATUS.get(serviceStatusOf(error));
  throw code ? new CallsealError(code, messageOf(error)) : error;
}

/** Another user's request looks just like none. */
async function findFor(
  authority: Authority,
  id: unknown,
  isOwn: (user?: string) => boolean,
): Promise<RecordedRequest> {
  if (typeof id !== "string") throw invalidOption("A request's id is a string, as in pending().");
  const request = /^[\da-f]{32}$/.test(id) ? await authority.lookUp({ id }).catch(asIfEmbedded) : undefined;
  if (request && isOwn(request.intent.user)) return request;
  throw new CallsealError("not_found", "There is no such request.");
}

function changedBy(edit: object, shown: JsonObject, vault: SealState["vault"]): JsonObject | undefined {
  try {
    const { json } = snapshot(edit, MAX_EDIT_BYTES);
    refuseKnownValues(vault, json);
    const set = differences(shown, json);
    return Object.keys(set).length > 0 ? set : undefined;
  } catch (error) {
    throw invalidOption(`confirm cannot take this edit. ${messageOf(error)}`);
  }
}

export async function confirmRequest(
  authority: Authority,
  { vault, hasUsers }: { vault: SealState["vault"]; hasUsers: boolean },
  id: string,
  options: ConfirmOptions,
): Promise<void> {
  const user = userIdIn("confirm", options);
  if (hasUsers && user === undefined)
    throw invalidOption("This seal has users, so say who confirmed: seal.confirm(id, { user }).");
  const { intent } = await findFor(authority, id, (owner) => owner === user);
  const set = options.edit && changedBy(options.edit, intent.args, vault);
  const challenge = challengeOf(set ? editedIntent(intent, set) : intent);
  const signature = authority.signer.sign(confirmationPayload(challenge, user));
  const confirmation = { ...(user !== undefined && { user }), signature };
  await authority.confirm({ id, set, confirmation }).catch(asIfEmbedded);
}

export async function rejectRequest(
  authority: Authority,
  vault: SealState["vault"],
  id: string,
  options: RejectOptions,
): Promise<void> {
  const user = userIdIn("reject", options);
  const isOwn = (owner?: string): boolean => user === undefined || owner === user;
  await findFor(authority, id, isOwn);
  await authority.reject(
    id,
    user === undefined ? "application" : "its user",
    storedReason(vault, options.reason),
  );
  const { status } = await findFor(authority, id, isOwn);
  // The application must not tell its user that a call was stopped when it was not.
  if (status === "approved" || status === "edited")
    throw new CallsealError("conflict", `This request is already ${status}, and can no longer be rejected.`);
}

export function storedReason(vault: SealState["vault"], reason: string | undefined): string | undefined {
  return (
    vault.redactor
      .text(reason?.trim() ?? "")
      .slice(0, MAX_REASON_LENGTH)
      .toWellFormed() || undefined
  );
}
