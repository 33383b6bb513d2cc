import { PROOF_SPENT, proofChallenge } from "../../service/http/console/shared.js";
import type { JsonObject } from "../../verify/canonical.js";
import { ApiError, api } from "../api.js";
import { signWithPasskey } from "../passkey.js";

const PROMPT_MS = 120_000;
/** A service that hangs has stopped answering too. */
const [READ_MS, CHANGE_MS] = [10_000, 30_000];

export function get<Reply>(path: string): Promise<Reply> {
  return api(`console/${path}`, undefined, READ_MS);
}

export function list<Row>(path: string): Promise<Row[]> {
  return get(path);
}

/** The request was sent, and nothing says whether the service acted on it. */
export class LostReply extends ApiError {}

/**
 * Only a refusal shows that nothing changed. A proxy's 502 or 504 can follow a change that was made.
 * So can a spent signature, as a browser sends a request again by itself when its connection breaks.
 */
function isRefusal({ status, message }: ApiError): boolean {
  return status >= 400 && status < 500 && message !== PROOF_SPENT;
}

export async function post<Reply>(path: string, fields: object): Promise<Reply> {
  try {
    return await api(`console/${path}`, fields, CHANGE_MS);
  } catch (error) {
    if (!(error instanceof ApiError) || isRefusal(error)) throw error;
    throw new LostReply(error.message, error.status);
  }
}

/** The page computes the challenge itself, so the passkey signs this change and no other. */
export async function signAndPost<Reply>(path: string, fields: JsonObject): Promise<Reply> {
  const { nonce } = await get<{ nonce?: string }>("nonce");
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
