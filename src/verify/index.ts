export { CallsealError } from "../errors.js";
export { canonicalJson, type Json, type JsonObject } from "./canonical.js";
export { challengeOfGrant, type Grant } from "./grant.js";
export { challengeOf, type Intent } from "./intent.js";
export type { Passkey, PasskeyApproval } from "./passkey.js";
export { type Receipt, type TrustedKeys, verifyReceipt } from "./receipt.js";
