export { createService, type Service, type ServiceOptions } from "./create-service.js";
export type { LogEntry } from "./ops/log.js";
export type { ServicePolicy } from "./team/service-policy.js";
