// The service's client, for tests and benchmarks. This folder is not published.

export { connect } from "../connect.js";
export { resolveService } from "../protocol/client/settings.js";
export { sha256, verifyEd25519 } from "../verify/crypto.node.js";
export { INTENT_VERSION } from "../verify/intent.js";
