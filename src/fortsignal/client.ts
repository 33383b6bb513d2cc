// The `Authority` for a server that speaks only FortSignal's protocol. The ledger, limits, log and passkeys
// stay in `home`; the server must also allow each signed call before it is claimed there.
import type { JWK } from "jose";
import { z } from "zod";
import { sha256 } from "#crypto";
import { CallsealError } from "../errors.js";
import type { Authority, Claiming } from "../protocol/authority.js";
import { type Connection, PUBLISHED_KEYS } from "../protocol/client/remote.js";
import { openEmbeddedAuthority } from "../protocol/embedded.js";
import { amountOf } from "../service/team/amounts.js";
import { recipientsOf } from "../service/team/service-policy.js";
import { nameOfAgentKey } from "../store/key-file.js";
import type { Project } from "../store/project.js";
import { challengeOf } from "../verify/intent.js";
import { printable } from "../visible.js";
import { obtainAllow } from "./allow.js";
import { MAX_ACTION_LENGTH, MAX_RECIPIENT_LENGTH, type Params } from "./server/artifact.js";

const KEYS_LIFETIME_MS = 5 * 60_000;
const DELEGATION = z.object({ status: z.string() });

/** Text cut to fit could pass a prefix rule that the whole would fail. Its hash passes none. */
function fitted(text: string, max: number): string {
  return text.length <= max ? text : `sha256:${sha256(text)}`;
}

/** The protocol has one recipient to an action, so the server is asked about each. */
function actionsOf(claiming: Claiming, source: string | undefined): Params[] {
  const { intent, recipients } = claiming;
  const { tool, task, args } = intent;
  // The intent's hash has a nonce in it, so an artifact for an earlier call with these arguments does not fit.
  const metadata = { tool, tool_call_id: task, args, intent: challengeOf(intent) };
  const action = fitted(tool, MAX_ACTION_LENGTH);
  const amount = amountToSend(tool, args);
  return recipientsOf({ action: tool, args, recipients }).map((recipient) => ({
    action,
    recipient: fitted(recipient, MAX_RECIPIENT_LENGTH),
    amount,
    source,
    metadata,
  }));
}

/** An amount that was left out would count as 0, and pass the server's maximum. The largest one passes none. */
function amountToSend(tool: string, args: unknown): number | undefined {
  const amount = amountOf(tool, args);
  if (typeof amount !== "object") return amount === "missing" ? Number.MAX_SAFE_INTEGER : amount;
  throw new CallsealError(
    "invalid_request",
    `The approval service needs the argument "${printable(amount.unreadable, 200)}" to be a number.`,
  );
}

/** Fetched again now and then, so that a key that the server withdraws stops counting. */
function publishedKeys({ http, settings }: Connection): () => Promise<JWK[]> {
  let [keys, goodUntil]: [JWK[], number] = [[], 0];
  return async () => {
    if (Date.now() < goodUntil) return keys;
    const published = await http.expect(PUBLISHED_KEYS, { path: "/.well-known/fs-keys.json" });
    keys = published.keys.filter(({ x }) => x === (settings.publicKey ?? x));
    goodUntil = Date.now() + KEYS_LIFETIME_MS;
    return keys;
  };
}

export async function openFortSignalAuthority(
  connection: Connection,
  home: string,
  project?: Project,
): Promise<Authority> {
  const { http, settings, agentId, signer } = connection;
  const local = await openEmbeddedAuthority(home, project);
  // The server's challenges are opaque. Were the keys one, it could have any intent of its own making signed.
  if (local.signer.publicKey === signer.publicKey) {
    await local.close();
    throw new CallsealError(
      "invalid_key_file",
      `${nameOfAgentKey(settings.agentKey)} holds the key that signs the receipts in ${home}. This service needs a key of its own.`,
    );
  }
  const keys = publishedKeys(connection);
  return {
    ...local,
    async verify(claiming) {
      for (const params of actionsOf(claiming, settings.source)) {
        const denial = await obtainAllow(connection, params, keys);
        if (denial) return denial;
      }
      return local.verify(claiming);
    },
    preview: async (call) => ({ ...(await local.preview(call)), delegated: "elsewhere" }),
    // The call has its allow already, but does not start again once the delegation has ended.
    async reenter(call, seen, lease) {
      const path = `/agent/delegation/${encodeURIComponent(agentId)}/status`;
      if ((await http.expect(DELEGATION, { path })).status === "ACTIVE")
        return local.reenter(call, seen, lease);
      throw new CallsealError("forbidden", "The agent's delegation is no longer in force.");
    },
    close: () => local.close().finally(() => http.close()),
  };
}
