// A shared service logs an unsigned call twice: its start, before it runs, and its record, before it is answered.
// Readers see each pass through the gate once, and see one whose record never came as `unknown`.
import { LRUCache } from "lru-cache";
import type { Database } from "../store/sql.js";
import type { AuditEntry } from "./events.js";
import { readLog } from "./read-log.js";

/** A request that is sent again, or logged by a replica with another clock, lies within this many of its twin. */
const NEARBY = { maxSize: 100_000, sizeCalculation: () => 1 };

function passOf(entry: AuditEntry): string | undefined {
  return "pass" in entry && entry.pass !== undefined ? `${entry.agent} ${entry.pass}` : undefined;
}

/** Give every entry to `note`, and then each again to `shown`. */
export class Passes {
  readonly #unfinished = new Set<string>();
  readonly #finished = new LRUCache<string, true>(NEARBY);
  readonly #shown = new LRUCache<string, true>(NEARBY);

  get anyUnfinished(): boolean {
    return this.#unfinished.size > 0;
  }

  note(entry: AuditEntry): void {
    const pass = passOf(entry);
    if (pass === undefined) return;
    if (entry.kind === "call") {
      this.#unfinished.delete(pass);
      this.#finished.set(pass, true);
    } else if (!this.#finished.has(pass)) this.#unfinished.add(pass);
  }

  /** The entry as a reader sees it, or undefined if another entry tells of the same thing. */
  shown(entry: AuditEntry): AuditEntry | undefined {
    const pass = passOf(entry);
    if (pass === undefined) return entry;
    // A record that arrived between the two readings is left for the next.
    if (this.#unfinished.has(pass) !== (entry.kind === "started")) return undefined;
    const told: AuditEntry =
      entry.kind === "started" ? { ...entry, kind: "call", outcome: "unknown", ms: 0 } : entry;
    const key = `${pass} ${"outcome" in told && told.outcome}`;
    if (this.#shown.has(key)) return undefined;
    this.#shown.set(key, true);
    return told;
  }
}

/** Undefined for a record with no pass, and for a damaged one, which is then shown as it is. */
function withPass(body: string): AuditEntry | undefined {
  try {
    return body.includes('"pass":') ? JSON.parse(body) : undefined;
  } catch {
    return undefined;
  }
}

/** The log's records as JSON text, by time, with each pass once. */
export async function* readEachPassOnce(database: Database, thread?: string): AsyncGenerator<string> {
  const passes = new Passes();
  for await (const { body } of readLog(database, thread)) {
    const entry = withPass(body);
    if (entry) passes.note(entry);
  }
  for await (const { body } of readLog(database, thread)) {
    const entry = withPass(body);
    const shown = entry && passes.shown(entry);
    if (shown === entry) yield body;
    else if (shown) yield JSON.stringify(shown);
  }
}
