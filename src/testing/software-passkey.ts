import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import type {
  AuthenticationResponseJSON,
  PublicKeyCredentialCreationOptionsJSON,
  RegistrationResponseJSON,
} from "@simplewebauthn/server";
import { isoCBOR } from "@simplewebauthn/server/helpers";

const USER_PRESENT = 0x01;
const USER_VERIFIED = 0x04;
const HAS_CREDENTIAL = 0x40;
const ES256 = -7;
const COSE_LABEL = { keyType: 1, algorithm: 3, curve: -1, x: -2, y: -3 };
const COSE_EC2 = 2;
const COSE_P256 = 1;

type Cbor = Parameters<typeof isoCBOR.encode>[0];

/** A WebAuthn authenticator in memory. It claims a verified person without asking one: tests and demos only. */
export class SoftwarePasskey {
  readonly id: string = randomBytes(32).toString("base64url");
  readonly #keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  #userHandle: string | undefined;

  register(options: PublicKeyCredentialCreationOptionsJSON, origin: string): RegistrationResponseJSON {
    this.#userHandle = options.user.id;
    const authData = Buffer.concat([authenticatorData(origin, HAS_CREDENTIAL), this.#attestedCredential()]);
    const attestation = new Map<string, Cbor>([
      ["fmt", "none"],
      ["attStmt", new Map()],
      ["authData", new Uint8Array(authData)],
    ]);
    return this.#credential({
      clientDataJSON: clientData("webauthn.create", options.challenge, origin).toString("base64url"),
      attestationObject: Buffer.from(isoCBOR.encode(attestation)).toString("base64url"),
    });
  }

  /** `challenge` is base64url. */
  sign(challenge: string, origin: string): AuthenticationResponseJSON {
    const client = clientData("webauthn.get", challenge, origin);
    const authenticator = authenticatorData(origin);
    const signature = sign("sha256", Buffer.concat([authenticator, digest(client)]), this.#keys.privateKey);
    return this.#credential({
      clientDataJSON: client.toString("base64url"),
      authenticatorData: authenticator.toString("base64url"),
      signature: signature.toString("base64url"),
      userHandle: this.#userHandle,
    });
  }

  #credential<Response>(
    response: Response,
  ): Omit<RegistrationResponseJSON, "response"> & { response: Response } {
    return { id: this.id, rawId: this.id, type: "public-key", clientExtensionResults: {}, response };
  }

  #attestedCredential(): Buffer {
    const { x = "", y = "" } = this.#keys.publicKey.export({ format: "jwk" });
    const publicKey = new Map<number, Cbor>([
      [COSE_LABEL.keyType, COSE_EC2],
      [COSE_LABEL.algorithm, ES256],
      [COSE_LABEL.curve, COSE_P256],
      [COSE_LABEL.x, new Uint8Array(Buffer.from(x, "base64url"))],
      [COSE_LABEL.y, new Uint8Array(Buffer.from(y, "base64url"))],
    ]);
    const anonymousModel = Buffer.alloc(16);
    const id = Buffer.from(this.id, "base64url");
    const idLength = Buffer.of(0, id.length);
    return Buffer.concat([anonymousModel, idLength, id, isoCBOR.encode(publicKey)]);
  }
}

function digest(data: Buffer | string): Buffer {
  return createHash("sha256").update(data).digest();
}

function clientData(type: string, challenge: string, origin: string): Buffer {
  return Buffer.from(JSON.stringify({ type, challenge, origin, crossOrigin: false }));
}

function authenticatorData(origin: string, extraFlags = 0): Buffer {
  // The counter stays at 0, as a synced passkey's does.
  const counter = Buffer.alloc(4);
  const flags = Buffer.of(USER_PRESENT | USER_VERIFIED | extraFlags);
  return Buffer.concat([digest(new URL(origin).hostname), flags, counter]);
}
