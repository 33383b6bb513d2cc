// callseal's own failures, for whoever runs the application. Their details name paths and hosts, so no model reads them.
import { processWide } from "../builds.js";
import { messageOf } from "../errors.js";
import { outsideRun } from "../lazy.js";
import { printableLines } from "../visible.js";

const WINDOW_MS = 60_000;
const MAX_PER_WINDOW = 20;
const MAX_CAUSES = 8;

/** One for the process, since a server may make a seal for each request. */
const recent = processWide("failures", () => ({ logged: new Set<string>(), skipped: 0 }));

/** Stacks only: an error's other fields may hold a connection's password or a request's body. */
function described(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return String(error);
  const { stack = "", message } = error;
  const causes = error instanceof AggregateError ? error.errors : [error.cause];
  const inner = depth < MAX_CAUSES ? causes.filter((cause) => cause instanceof Error) : [];
  const own = stack.includes(message) ? stack : `${message}\n${stack}`;
  return [own, ...inner.map((cause) => described(cause, depth + 1))].join("\nCaused by: ");
}

function endWindow(): void {
  if (recent.skipped > 0) console.error(`callseal: failures not shown in the last minute: ${recent.skipped}`);
  recent.logged.clear();
  recent.skipped = 0;
}

/** Logs each distinct failure in full, once a minute. The rest are counted, so an outage cannot flood the log. */
export function logFailure(what: string, error: unknown, mask = (text: string): string => text): void {
  const key = `${what} ${messageOf(error)}`;
  if (recent.logged.has(key) || recent.logged.size >= MAX_PER_WINDOW) {
    recent.skipped++;
    return;
  }
  if (recent.logged.size === 0) outsideRun(() => setTimeout(endWindow, WINDOW_MS).unref());
  recent.logged.add(key);
  console.error(`callseal: ${printableLines(mask(`${what}: ${described(error)}`))}`);
}
