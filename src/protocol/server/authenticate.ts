import { setImmediate as nextTurn } from "node:timers/promises";
import type { Context } from "hono";
import { LRUCache } from "lru-cache";
import { CallsealError } from "../../errors.js";
import type { Core } from "../../service/core.js";
import { acceptKey, offeredKeyHash, requireApiKey } from "../../service/http/api-key.js";
import type { Agent } from "../../service/ledger/delegated.js";
import { findAgent } from "../../service/team/agents.js";
import { AGENT_HEADER, parseAgentToken } from "../token.js";

function unauthorized(message: string): CallsealError {
  return new CallsealError("unauthorized", message);
}

export function authenticator(core: Core): (context: Context) => Promise<Agent> {
  /** Each checked token, with the key that signed it. */
  const signers = new LRUCache<string, string>({ max: 10_000 });
  const notYetStarted = new Map<string, Promise<Agent>>();

  async function authenticate(context: Context, token: string): Promise<Agent> {
    const parsed = parseAgentToken(token);
    const agent = parsed && (await core.database.read(findAgent(parsed.agentId, offeredKeyHash(context))));
    if (agent) acceptKey(context);
    else await requireApiKey(context, core);
    if (!parsed) throw unauthorized(`The ${AGENT_HEADER} header is missing or malformed.`);
    if (!parsed.isCurrent)
      throw unauthorized("The agent's token is out of date. Check both machines' clocks.");
    if (!agent) throw unauthorized("This agent is not registered.");
    if (
      signers.get(token) !== agent.publicKey &&
      !parsed.isSignedBy(agent.publicKey, core.signer.publicKey)
    ) {
      throw unauthorized("The agent's key is not the one that is registered for it.");
    }
    signers.set(token, agent.publicKey);
    return { ...agent, delegated: true };
  }

  // Requests that arrive together share one lookup. None joins one that has begun, which could miss a revocation.
  return (context) => {
    const token = context.req.header(AGENT_HEADER) ?? "";
    const credentials = `${context.req.header("authorization")}\n${token}`;
    const shared =
      notYetStarted.get(credentials) ??
      nextTurn().then(() => {
        notYetStarted.delete(credentials);
        return authenticate(context, token);
      });
    notYetStarted.set(credentials, shared);
    return shared;
  };
}
