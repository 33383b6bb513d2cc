import { proofChallenge } from "../../service/http/console/shared.js";
import type { JsonObject } from "../../verify/canonical.js";
import { ApiError, api } from "../api.js";
import { signWithPasskey } from "../passkey.js";

const PROMPT_MS = 120_000;

export function list<Row>(path: string): Promise<Row[]> {
  return api(`console/${path}`);
}

/** The request was sent, and nothing says whether the service acted on it. */
export class LostReply extends ApiError {}

/** Only a refusal shows that nothing changed. A proxy's 502 or 504 can follow a change that was made. */
export async function post<Reply>(path: string, fields: object): Promise<Reply> {
  try {
    return await api(`console/${path}`, fields);
  } catch (error) {
    if (!(error instanceof ApiError) || (error.status >= 400 && error.status < 500)) throw error;
    throw new LostReply(error.message, error.status);
  }
}

/** The page computes the challenge itself, so the passkey signs this change and no other. */
export async function signAndPost<Reply>(path: string, fields: JsonObject): Promise<Reply> {
  const { nonce } = await api<{ nonce?: string }>("console/nonce");
  // The store's owner signs nothing, as on the command line.
  if (!nonce) return post(path, fields);
  const assertion = await signWithPasskey(
    proofChallenge(path, fields, nonce),
    [],
    AbortSignal.timeout(PROMPT_MS),
  );
  return post(path, { ...fields, proof: { nonce, assertion } });
}

export function isSignedOut(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}
