export type { ConnectionOptions, TransportOptions } from "./transport.js";
