// Who may reject a request or revoke its grant. Approving and editing carry a passkey's signature on the call itself.
import type { AuthenticationResponseJSON } from "@simplewebauthn/server";
import type { Context } from "hono";
import { CallsealError } from "../../../errors.js";
import type { SqlTask } from "../../../store/sql.js";
import { maySign } from "../../../verify/grant.js";
import { verifyPasskeyApproval } from "../../../verify/passkey.js";
import { existingRequest } from "../../approvals/request-rows.js";
import type { RightCheck } from "../../approvals/requests.js";
import type { Terms } from "../../approvals/views.js";
import { signatory } from "../../team/groups.js";
import { LINK_HOLDER } from "../../team/names.js";
import { activePasskeys } from "../../team/passkeys.js";
import type { PageSite } from "../site.js";
import { activePasskey } from "./proofs.js";
import { memberOf } from "./sessions.js";
import { type Member, type Refusal, refusalChallenge, type Viewer } from "./shared.js";

/** An administrator may stop any request, and an approver one that they could sign. */
export function* mayReject({ name, role }: { name: string; role: string }, terms: Terms): SqlTask<boolean> {
  if (role !== "approver") return role === "administrator";
  if (terms.administratorsOnly) return false;
  return maySign(yield* signatory(name), { ...terms, quorum: Math.max(1, terms.quorum) });
}

function linkIsEnough({ isLocal }: PageSite, terms: Terms): boolean {
  const namesApprovers = [terms, ...(terms.also ?? [])].some(({ approvers }) => approvers);
  return isLocal === true && !namesApprovers && !terms.administratorsOnly;
}

function* termsOf(id: string): SqlTask<Terms> {
  return (yield* existingRequest(id)).terms;
}

/** Who has the page open, and what rejecting this request takes of them. */
export function* viewerOf(context: Context, site: PageSite, id: string): SqlTask<Viewer> {
  const [terms, member] = [yield* termsOf(id), yield* memberOf(context, site)];
  const isEnough = member ? yield* mayReject(member, terms) : linkIsEnough(site, terms);
  const credentialIds: string[] = [];
  for (const { id, person, role } of isEnough ? [] : yield* activePasskeys())
    if (yield* mayReject({ name: person, role }, terms)) credentialIds.push(id);
  return { member, needsPasskey: !isEnough, credentialIds };
}

async function checkSignature(
  { core, origin }: PageSite,
  refusal: Refusal,
  assertion: AuthenticationResponseJSON,
): Promise<void> {
  const passkey = await core.database.read(activePasskey(assertion.id));
  const approval = { person: passkey.person, origin, assertion };
  if (!(await verifyPasskeyApproval(approval, refusalChallenge(refusal), passkey)))
    throw new CallsealError("verification_failed", "The passkey did not sign this answer on this page.");
}

function* holderOf(passkey: string): SqlTask<Member> {
  const { person, role } = yield* activePasskey(passkey);
  return { name: person, role };
}

/** Who rejects or revokes. Throws unless a passkey, a sign-in or the link allows it. */
export async function answererOf(
  context: Context,
  site: PageSite,
  refusal: Refusal,
  assertion?: AuthenticationResponseJSON,
): Promise<{ name: string; checkRight: RightCheck }> {
  if (assertion) await checkSignature(site, refusal, assertion);
  function* checkRight(): SqlTask<string> {
    const member = yield* assertion ? holderOf(assertion.id) : memberOf(context, site);
    const terms = yield* termsOf(refusal.id);
    if (!member) {
      if (linkIsEnough(site, terms)) return LINK_HOLDER;
      throw new CallsealError("unauthorized", "Sign in with your passkey.");
    }
    if (yield* mayReject(member, terms)) return member.name;
    throw new CallsealError("forbidden", `${member.name} is not among those who may answer this request.`);
  }
  // Checked before the commit too, so that a stranger cannot take the write lock.
  return { name: await site.core.database.read(checkRight()), checkRight };
}
