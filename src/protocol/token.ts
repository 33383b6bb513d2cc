// An API key says which team is calling. This token, signed by the agent's own key, says which agent.
import { verifyEd25519 } from "#crypto";
import type { Signer } from "../store/key-file.js";

export const AGENT_HEADER = "callseal-agent";
export const TOKEN_LIFETIME_MS = 10 * 60_000;

/** Names the service's key, so that one service cannot use the token at another. */
function payload(agentId: string, expiresAt: number, serviceKey: string): Uint8Array {
  return Buffer.from(JSON.stringify(["callseal.agent-token.v1", agentId, expiresAt, serviceKey]));
}

export function agentToken(agentId: string, signer: Signer, serviceKey: string): string {
  const expiresAt = Date.now() + TOKEN_LIFETIME_MS;
  return `${encodeURIComponent(agentId)} ${expiresAt} ${signer.sign(payload(agentId, expiresAt, serviceKey))}`;
}

export interface ParsedToken {
  agentId: string;
  isCurrent: boolean;
  isSignedBy(agentKey: string, serviceKey: string): boolean;
}

export function parseAgentToken(token: string): ParsedToken | undefined {
  const [, id, time, signature] = /^((?:[\w.-]|%40|%3A){1,128}) (\d{1,15}) ([\w-]{86})$/.exec(token) ?? [];
  if (!id || !signature) return undefined;
  const [agentId, expiresAt] = [decodeURIComponent(id), Number(time)];
  const left = expiresAt - Date.now();
  return {
    agentId,
    isCurrent: left > 0 && left < 2 * TOKEN_LIFETIME_MS,
    isSignedBy: (agentKey, serviceKey) =>
      verifyEd25519(agentKey, payload(agentId, expiresAt, serviceKey), signature),
  };
}
