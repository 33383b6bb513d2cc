export { type Balance, getBalance } from "./balance.js";
export { type BatchReport, runBatch } from "./batch.js";
export type { BatchItem, BatchOptions, BatchResult } from "./batch-options.js";
export type { BatchBudget } from "./batch-purse.js";
export { type CacheCompiler, type CachePrediction, cacheCompiler, watchCache } from "./cache.js";
export type { CacheBreak, CacheRequest } from "./cache-parts.js";
export { type StablePrefixOptions, stablePrefix } from "./compress.js";
export { type FimOptions, type FimResult, fillInMiddle } from "./fim.js";
export type { ConnectionOptions, TransportOptions } from "./transport.js";
