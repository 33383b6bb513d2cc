import { download } from "../frame/download.js";

export interface AgentKey {
  agentId: string;
  privateKey: string;
  publicKey: string;
}

/** The key is made in the browser, and only its public half is ever sent. */
export async function newAgentKey(agentId: string): Promise<AgentKey> {
  const pair = await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]).catch((cause) => {
    throw new Error("This browser cannot make an Ed25519 key. Update it, or use `callseal agents`.", {
      cause,
    });
  });
  const { d = "", x = "" } = await crypto.subtle.exportKey("jwk", (pair as CryptoKeyPair).privateKey);
  return { agentId, privateKey: d, publicKey: x };
}

export function downloadKeyFile(key: AgentKey): void {
  download(`${key.agentId}-key.json`, `${JSON.stringify({ version: 1, ...key }, null, 2)}\n`);
}
