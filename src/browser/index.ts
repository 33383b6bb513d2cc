export { type BrowserToolsOptions, browserTools } from "./browser-tools.js";
export type { AllowedRequest } from "./effects/permits.js";
export { type GuardedPageOptions, guardedPage } from "./guarded-page.js";
