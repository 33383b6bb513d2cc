// The OpenAgentFence document, and the signature that callseal adds to it.
import { sha256 } from "#crypto";
import { canonicalJson } from "./canonical.js";

export const SCHEMA_VERSION = "1.6.0";
export const TRACE_VERSION = "callseal.trace.v1";

export interface TraceEvent {
  kind: string;
  /** ISO 8601, in UTC. */
  timestamp: string;
  data: Record<string, unknown>;
}

export interface Trace {
  schemaVersion: typeof SCHEMA_VERSION;
  /** The thread's id. */
  sessionId: string;
  events: TraceEvent[];
  callseal: {
    version: typeof TRACE_VERSION;
    /** One for each event, so that a checker can say which one changed. */
    eventHashes: string[];
    signature: string;
  };
}

export function eventHash(event: unknown): string {
  return sha256(canonicalJson(event));
}

/** The bytes that the service signs: every field but the signature, with the hashes standing for the events. */
export function tracePayload({ events: _events, callseal, ...rest }: Trace): Uint8Array {
  const { signature: _signature, ...signed } = callseal;
  return new TextEncoder().encode(canonicalJson({ ...rest, callseal: signed }));
}
