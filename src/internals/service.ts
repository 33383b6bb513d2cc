// The service, its store and its log, for tests and benchmarks. This folder is not published.

export { cutChain } from "../audit/cut.js";
export { readLog } from "../audit/read-log.js";
export { exportTrace } from "../audit/trace.js";
export { verifyLog } from "../audit/verify-log.js";
export { openEmbeddedAuthority } from "../protocol/embedded.js";
export { AGENT_HEADER, agentToken } from "../protocol/token.js";
export { serviceApp } from "../server/app.js";
export { livesOf } from "../service/activity/life.js";
export { lifeOfRequest } from "../service/activity/request-life.js";
export { insertGrant } from "../service/approvals/grants.js";
export { paths as consolePaths } from "../service/http/console/openapi.js";
export { proofChallenge, refusalChallenge } from "../service/http/console/shared.js";
export { createHandler } from "../service/http/handler.js";
export { afterCharges, saveUsage } from "../service/ledger/limits.js";
export { openCore } from "../service/open.js";
export { proposeDelegation } from "../service/team/delegations.js";
export { judgeAction } from "../service/team/service-policy.js";
export { homeFiles } from "../store/home.js";
export { ensureKeyFile, keyFileText, newSeed, readKeyFile, signerFromSeed } from "../store/key-file.js";
export { openPostgres } from "../store/postgres.js";
export { pruneWire } from "../store/schema/wire.js";
export { all, first, run, together } from "../store/sql.js";
export { enrollSoftwarePasskey } from "../testing/enroll.js";
export { SoftwarePasskey } from "../testing/software-passkey.js";
export { confirmationPayload } from "../verify/receipt.js";
