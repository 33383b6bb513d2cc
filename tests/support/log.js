import { onTestFinished, vi } from "vitest";

/** Forgets which failures were logged lately, so that the next is logged even if it is the same. */
export function forgetFailures() {
  const recent = globalThis[Symbol.for("callseal.failures")];
  recent?.logged.clear();
  if (recent) recent.skipped = 0;
}

/** Gives a function that returns what has gone to the application's log since now. */
export function watchLog() {
  forgetFailures();
  const spy = vi.spyOn(console, "error").mockImplementation(() => {});
  spy.mockClear();
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.join("\n");
}

/** Gives a function that returns why a reply is a refusal: the log, if the reply points there, or else its own text. */
export function watchCauses() {
  const logged = watchLog();
  return ({ content }) => (content.endsWith("The cause is in the application's log.") ? logged() : content);
}
