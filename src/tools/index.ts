export { type BuiltinToolsOptions, builtinTools } from "./builtin-tools.js";
export { safeJoin, validateUrl } from "./checks.js";
export { type GuardedFetchOptions, guardedFetch } from "./web/guarded-fetch.js";
