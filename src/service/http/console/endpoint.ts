// The kinds of endpoint that the console has, and who gets through to each. Every access check is here.
import type { Context } from "hono";
import type { z } from "zod";
import type { Log } from "../../../audit/journal.js";
import { CallsealError } from "../../../errors.js";
import type { SqlTask } from "../../../store/sql.js";
import type { JsonObject } from "../../../verify/canonical.js";
import type { Inviter } from "../../team/invitations.js";
import { jsonBody } from "../json-body.js";
import type { PageSite } from "../site.js";
import { checkProof, proofBody, spendProof } from "./proofs.js";
import { memberOf } from "./sessions.js";
import type { Member } from "./shared.js";

export interface Endpoint {
  /** Below /api/console/. */
  path: string;
  summary: string;
  access: "anyone" | ProtectedRoute["access"];
  /** With a body it is a POST, and without one a GET. */
  body?: z.ZodType;
  answer(context: Context, site: PageSite): Promise<object>;
}

interface ProtectedRoute {
  path: string;
  summary: string;
  /** A reader is an administrator or an auditor. */
  access: "member" | "reader" | "administrator";
}

function* admit(context: Context, site: PageSite, { access }: ProtectedRoute): SqlTask<Member> {
  const member = yield* memberOf(context, site);
  if (!member) throw new CallsealError("unauthorized", "Sign in with your passkey.");
  if (access === "administrator" && member.role !== access) {
    throw new CallsealError("forbidden", "Only an administrator may do this.");
  }
  if (access === "reader" && member.role === "approver") {
    throw new CallsealError("forbidden", "Only an administrator or an auditor may see this.");
  }
  return member;
}

export function guarded(
  about: ProtectedRoute & Pick<Endpoint, "body">,
  answer: (site: PageSite, member: Member, context: Context) => Promise<object>,
): Endpoint {
  return {
    ...about,
    answer: async (context, site) =>
      answer(site, await site.core.database.read(admit(context, site, about)), context),
  };
}

export function listing(about: ProtectedRoute, list: (member: Member) => SqlTask<object[]>): Endpoint {
  return guarded(about, ({ core }, member) => core.database.read(list(member)));
}

/** One commit. A `signed` one also takes the member's own passkey, over this path and these fields. */
export function change<Schema extends z.ZodObject>(
  about: ProtectedRoute & { fields: Schema; signed: boolean },
  apply: (fields: z.infer<Schema>, member: Member & Inviter, log: Log, site: PageSite) => SqlTask<unknown>,
): Endpoint {
  const body: z.ZodObject = about.signed ? about.fields.extend({ proof: proofBody }) : about.fields;
  return guarded({ ...about, body }, async (site, { name, role }, context) => {
    if (role === "auditor") throw new CallsealError("forbidden", "An auditor can change nothing.");
    const { proof: sent, ...fields } = await jsonBody(context, site.isOwners ? about.fields : body);
    const proof =
      about.signed &&
      !site.isOwners &&
      (await checkProof(site, about.path, fields as JsonObject, sent as z.infer<typeof proofBody>));
    if (proof && proof.approval.person !== name) {
      throw new CallsealError("verification_failed", "This passkey belongs to someone else.");
    }
    return site.core.journal.commit(function* (log) {
      // Checked again under the write lock: the member may have been removed meanwhile.
      const member = yield* admit(context, site, about);
      if (member.role !== role) throw new CallsealError("forbidden", "Your role has changed. Try again.");
      if (proof) yield* spendProof(proof, log);
      const passkey = proof ? proof.approval.assertion.id : undefined;
      return (yield* apply(fields as z.infer<Schema>, { ...member, passkey }, log, site)) ?? {};
    });
  });
}
