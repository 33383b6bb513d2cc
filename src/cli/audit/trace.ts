import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { CallsealError, messageOf } from "../../errors.js";
import { ownValue } from "../../verify/arguments.js";
import type { Json } from "../../verify/canonical.js";
import { parseJsonBytes, TraceReader } from "../../verify/read-trace.js";
import type { TrustedKeys } from "../../verify/receipt.js";
import { verifyTrace } from "../../verify/verify-trace.js";
import { printable } from "../../visible.js";
import { filterOf, type ListOptions, printCalls } from "./call-lines.js";
import { matches, threadIn } from "./traced-thread.js";

/** Reads strict JSON and hands it to `interpret`. Each error names the file. */
function readJsonFile<Result>(file: string, maxBytes: number, interpret: (json: Json) => Result): Result {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) throw new Error("It does not exist.");
    if (!stats.isFile()) throw new Error("It is not a regular file.");
    if (stats.size > maxBytes)
      throw new Error(`It is larger than ${maxBytes} bytes. Raise --max-bytes to read it.`);
    return interpret(parseJsonBytes(readFileSync(file)));
  } catch (error) {
    throw new CallsealError("invalid_trace", `${file}: ${messageOf(error)}`);
  }
}

function openTrace(file: string, maxBytes: number): TraceReader {
  if (!existsSync(file)) {
    const advice = "Write a thread's trace with: callseal audit export --thread ID > trace.json";
    throw new CallsealError("not_found", `${file} does not exist. ${advice}`);
  }
  return readJsonFile(file, maxBytes, (json) => new TraceReader(json));
}

function isSameFile(first: string, second: string): boolean {
  const [a, b] = [statSync(first), statSync(second, { throwIfNoEntry: false })];
  return a.dev === b?.dev && a.ino === b.ino;
}

export async function show(
  file: string,
  { maxBytes, html, calls, ...listing }: { maxBytes: number; html?: string; calls?: true } & ListOptions,
): Promise<void> {
  const trace = openTrace(file, maxBytes);
  const listsCalls = calls || Object.keys(listing).length > 0;
  const thread = listsCalls || html !== undefined ? threadIn(trace) : undefined;
  if (listsCalls && !thread) {
    const problem = "It does not hold calls as callseal writes them. See its events with --html alone.";
    throw new CallsealError("invalid_trace", `${file}: ${problem}`);
  }
  if (html !== undefined) {
    if (isSameFile(file, html)) throw new CallsealError("invalid_option", "--html names the trace itself.");
    writeFileSync(html, (await import("./timeline.js")).timeline(trace, thread), { mode: 0o600 });
  }
  if (!listsCalls || !thread) return console.log(trace.summary());
  const filter = filterOf(listing);
  await printCalls(
    thread.calls.filter((call) => matches(call, filter)),
    listing,
  );
  if (thread.logHasGaps) console.error("The log had lost or pruned records, so calls may be missing.");
}

function asTrustedKeys(json: unknown): TrustedKeys {
  const hasText = (holder: unknown, ...keys: string[]): boolean =>
    keys.every((key) => typeof ownValue(holder, key) === "string");
  const passkeys = ownValue(json, "passkeys");
  const listed =
    Array.isArray(passkeys) && passkeys.every((key) => hasText(key, "id", "person", "publicKey"));
  if (listed && hasText(json, "service")) return json as TrustedKeys;
  throw new Error("It is not a file of public keys. Make one with: callseal audit keys");
}

export async function verify(
  file: string,
  { maxBytes, key, home }: { maxBytes: number; key?: string; home?: string },
): Promise<void> {
  const trace = openTrace(file, maxBytes);
  if (key !== undefined && isSameFile(file, key)) {
    throw new CallsealError("invalid_option", "--key names the trace itself, which cannot vouch for itself.");
  }
  const keys =
    key === undefined
      ? await (await import("./audit.js")).storedKeys({ home })
      : readJsonFile(key, maxBytes, asTrustedKeys);
  const { thread, exportedAt, events, receipts, passkeyApprovals, grants, logHasGaps } = await verifyTrace(
    trace.raw,
    keys,
  );
  console.log(
    `Trace verified. Events: ${events}. Receipts: ${receipts}. Passkey signatures: ${passkeyApprovals}.`,
  );
  console.log(`Thread: ${printable(thread, 128)}, up to ${printable(exportedAt)}.`);
  if (grants.signed + grants.revoked > 0)
    console.log(`Grants signed: ${grants.signed}. Revoked: ${grants.revoked}.`);
  if (logHasGaps) console.log("The log had lost or pruned records, which may have been this thread's.");
}
