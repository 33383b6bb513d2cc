import { CallsealError } from "../errors.js";
import type { Seal } from "../seal.js";
import type { RequestView } from "../service/approvals/views.js";
import { type Refusal, refusalChallenge } from "../service/http/console/shared.js";
import { openCore } from "../service/open.js";
import { addMember } from "../service/team/groups.js";
import { STORE_OWNER } from "../service/team/names.js";
import { targets } from "../target.js";
import { challengeOfGrant, grantFor } from "../verify/grant.js";
import { challengeOf } from "../verify/intent.js";
import { enrollSoftwarePasskey } from "./enroll.js";
import { testStores } from "./service.js";

export interface TestApprover {
  /** Signs the call, or the grant that an earlier signer chose in its place. */
  approve(id: string): Promise<void>;
  /** Signs a grant in place of the call: by default the most calls and minutes, in the narrowest folder. */
  grant(id: string, bounds?: { calls?: number; minutes?: number; folder?: string }): Promise<void>;
  /** Revokes a grant that this approver signed. */
  revoke(id: string): Promise<void>;
  reject(id: string, options?: { reason?: string }): Promise<void>;
}

/** Makes the requests that the page at `link` would. */
function browser(send: (request: Request) => Promise<Response>) {
  return async function fromPage<Reply>(link: string, path: string, body?: object): Promise<Reply> {
    const { origin } = new URL(link);
    const response = await send(
      new Request(new URL(`../api/${path}`, link), {
        method: body ? "POST" : "GET",
        headers: { origin, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      }),
    );
    const reply = (await response.json()) as Reply & Pick<CallsealError, "code"> & { error: string };
    if (response.ok) return reply;
    throw new CallsealError(reply.code, reply.error);
  };
}

/**
 * A software passkey that stands in for a person. It enrols and signs through the real WebAuthn checks.
 *
 * ```ts
 * const approver = await testApprover(seal);
 * for (const { id } of await seal.pending()) await approver.approve(id);
 * ```
 */
export async function testApprover(
  seal: Seal,
  { name = "software passkey", groups = [] }: { name?: string; groups?: readonly string[] } = {},
): Promise<TestApprover> {
  const { postgres, url } = targets.get(seal.handler) ?? {};
  const store = seal.serviceUrl ? testStores.get(seal.serviceUrl) : (postgres ?? { home: seal.home });
  if (!store)
    throw new CallsealError("invalid_option", "testApprover needs the embedded service, or a testService.");
  const core = await openCore(store);
  const passkey = await enrollSoftwarePasskey(core, name, "approver", url && new URL(url).origin)
    .then(async (enrolled) => {
      for (const group of groups)
        await core.journal.commit((log) => addMember({ group, person: name }, STORE_OWNER, log));
      return enrolled;
    })
    .finally(() => core.close());
  const fromPage = browser(url ? seal.handler : (request) => fetch(request));

  const signedLinks = new Map<string, string>();

  async function linkTo(id: string): Promise<string> {
    const request = (await seal.pending()).find((candidate) => candidate.id === id);
    if (!request) throw new CallsealError("not_found", "No request with that id awaits a person.");
    return request.url;
  }

  async function open(id: string): Promise<RequestView & { link: string; origin: string }> {
    const link = await linkTo(id);
    signedLinks.set(id, link);
    return { ...(await fromPage<RequestView>(link, `requests/${id}`)), link, origin: new URL(link).origin };
  }

  async function refuse(link: string, refusal: Refusal): Promise<void> {
    const assertion = passkey.sign(refusalChallenge(refusal), new URL(link).origin);
    await fromPage(link, `requests/${refusal.id}/${refusal.action}`, { reason: refusal.reason, assertion });
  }

  return {
    async approve(id: string): Promise<void> {
      const { link, origin, intent, grant } = await open(id);
      const challenge = grant ? challengeOfGrant(grant) : challengeOf(intent);
      await fromPage(link, `requests/${id}/approve`, passkey.sign(challenge, origin));
    },
    async grant(id, chosen = {}): Promise<void> {
      const { link, origin, intent, terms } = await open(id);
      const { calls = 1, minutes = 1, folder = terms.grant?.folders?.[0] } = { ...terms.grant, ...chosen };
      const bounds = { calls, folder, expiresAt: new Date(Date.now() + minutes * 60_000).toISOString() };
      const assertion = passkey.sign(challengeOfGrant(grantFor(intent, terms, bounds)), origin);
      await fromPage(link, `requests/${id}/grant`, { bounds, assertion });
    },
    async revoke(id: string): Promise<void> {
      await refuse(signedLinks.get(id) ?? (await linkTo(id)), { action: "revoke", id });
    },
    async reject(id, { reason } = {}): Promise<void> {
      await refuse(await linkTo(id), { action: "reject", id, reason });
    },
  };
}
