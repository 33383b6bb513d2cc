import { createHash } from "node:crypto";

/** Random-looking letters and digits, the same for the same seed. No file holds a key-shaped literal. */
export function madeUp(length, seed = "") {
  const bytes = createHash("shake256", { outputLength: length * 2 })
    .update(`${seed}`)
    .digest("base64");
  return bytes.replace(/[^A-Za-z0-9]/g, "").slice(0, length);
}

export const pemMarker = (side, kind = "RSA ") => `-----${side} ${kind}${"PRIVATE"} KEY-----`;

export function madeUpPem(kind) {
  const lines = [1, 2, 3].map((seed) => madeUp(64, seed));
  return [pemMarker("BEGIN", kind), ...lines, `${madeUp(6)}==`, pemMarker("END", kind)].join("\n");
}

export function madeUpJwt() {
  const parts = [{ alg: "HS256" }, { sub: "42" }].map((part) =>
    Buffer.from(JSON.stringify(part)).toString("base64url"),
  );
  return [...parts, madeUp(43)].join(".");
}
