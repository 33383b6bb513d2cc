// The artifact: a JWT that says one action was allowed. The service and the client both read it here.
import type { JWK } from "jose";
import { z } from "zod";
import { sha256 } from "#crypto";
import { messageOf } from "../../errors.js";
import type { Signer } from "../../store/key-file.js";
import type { JsonObject } from "../../verify/canonical.js";

export const MAX_ACTION_LENGTH = 64;
export const MAX_RECIPIENT_LENGTH = 256;
export const ARTIFACT_SECONDS = 300;
const ARTIFACT_TYPE = "fs-artifact+jwt";

/** What is to be done, as the wire protocol describes it. */
export interface Params {
  action: string;
  recipient: string;
  amount?: number;
  source?: string;
  metadata?: JsonObject;
}

const claimsSchema = z.object({
  iss: z.string(),
  sub: z.string(),
  jti: z.string().min(1),
  iat: z.number(),
  nbf: z.number(),
  exp: z.number(),
  act: z.object({ typ: z.literal("agent"), id: z.string() }).optional(),
  fs: z.looseObject({
    v: z.literal(1),
    verifiedBy: z.enum(["agent", "human"]),
    intentNonce: z.string().min(1),
    paramsHash: z.string(),
    action: z.string(),
    recipient: z.string(),
    amount: z.number().optional(),
    source: z.string().optional(),
  }),
});

export type ArtifactClaims = z.infer<typeof claimsSchema>;

/** Colons make this ambiguous, so it is never a challenge, and a reader compares the plain fields too. */
export function paramsHash(nonce: string, { action, amount, recipient, source, metadata }: Params): string {
  return sha256([nonce, action, amount ?? 0, recipient, source, JSON.stringify(metadata)].join(":"));
}

export function publishedKey({ publicKey }: Signer): JWK {
  return { kid: sha256(publicKey), kty: "OKP", crv: "Ed25519", x: publicKey };
}

export function signArtifact(claims: ArtifactClaims, signer: Signer): string {
  const header = { alg: "EdDSA", typ: ARTIFACT_TYPE, kid: publishedKey(signer).kid };
  const signed = [header, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${signer.sign(Buffer.from(signed))}`;
}

export interface ArtifactFault {
  reason: "artifact_invalid" | "artifact_expired";
  detail: string;
}

/** The claims of an artifact that one of `keys` signed and that is good now. */
export async function readArtifact(
  artifact: string,
  keys: JWK[],
  skewSeconds: number,
): Promise<ArtifactClaims | ArtifactFault> {
  const { createLocalJWKSet, errors, jwtVerify } = await import("jose");
  const invalid = (detail: string): ArtifactFault => ({ reason: "artifact_invalid", detail });
  try {
    const { payload } = await jwtVerify(artifact, createLocalJWKSet({ keys }), {
      algorithms: ["EdDSA"],
      typ: ARTIFACT_TYPE,
      clockTolerance: skewSeconds,
      maxTokenAge: ARTIFACT_SECONDS,
    });
    const { data, error } = claimsSchema.safeParse(payload);
    if (!data) return invalid(`its claim ${error.issues[0]?.path.join(".")} is missing or wrong`);
    return data.exp - data.iat > ARTIFACT_SECONDS ? invalid(`it lasts over ${ARTIFACT_SECONDS} s`) : data;
  } catch (error) {
    if (error instanceof errors.JWTExpired) return { reason: "artifact_expired", detail: "it has expired" };
    return invalid(messageOf(error));
  }
}
