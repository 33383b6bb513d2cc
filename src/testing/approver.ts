import { CallsealError } from "../errors.js";
import type { Seal } from "../seal.js";
import { openCore } from "../service/open.js";
import type { RequestView } from "../service/views.js";
import { challengeOf } from "../verify/intent.js";
import { enrollSoftwarePasskey } from "./enroll.js";
import { testStores } from "./service.js";

export interface TestApprover {
  approve(id: string): Promise<void>;
  reject(id: string): Promise<void>;
}

/** Makes the request that the page at `link` would. */
async function fromPage<Reply>(link: string, path: string, body?: object): Promise<Reply> {
  const response = await fetch(new URL(`../api/${path}`, link), {
    method: body ? "POST" : "GET",
    headers: { origin: new URL(link).origin, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const reply = (await response.json()) as Reply & Pick<CallsealError, "code"> & { error: string };
  if (!response.ok) throw new CallsealError(reply.code, reply.error);
  return reply;
}

/**
 * A software passkey that stands in for a person. It enrols and signs through the real WebAuthn checks.
 *
 * ```ts
 * const approver = await testApprover(seal);
 * for (const { id } of await seal.pending()) await approver.approve(id);
 * ```
 */
export async function testApprover(seal: Seal, { name = "software passkey" } = {}): Promise<TestApprover> {
  const store = seal.serviceUrl ? testStores.get(seal.serviceUrl) : { home: seal.home };
  if (!store)
    throw new CallsealError("invalid_option", "testApprover needs the embedded service, or a testService.");
  const core = await openCore(store);
  const passkey = await enrollSoftwarePasskey(core, name, "approver").finally(() => core.close());

  async function linkTo(id: string): Promise<string> {
    const request = (await seal.pending()).find((candidate) => candidate.id === id);
    if (!request) throw new CallsealError("not_found", "No request with that id awaits a person.");
    return request.url;
  }

  return {
    async approve(id: string): Promise<void> {
      const link = await linkTo(id);
      const { intent } = await fromPage<RequestView>(link, `requests/${id}`);
      await fromPage(link, `requests/${id}/approve`, passkey.sign(challengeOf(intent), new URL(link).origin));
    },
    async reject(id: string): Promise<void> {
      await fromPage(await linkTo(id), `requests/${id}/reject`, {});
    },
  };
}
