export type { ServicePolicy } from "../service/team/service-policy.js";
export { createService, type Service, type ServiceOptions } from "./create-service.js";
export type { LogEntry } from "./log.js";
