import { agentOf } from "../../audit/grant-records.js";
import { readEachPassOnce } from "../../audit/passes.js";
import { exportTrace, type TraceOptions } from "../../audit/trace.js";
import { verifyLog } from "../../audit/verify-log.js";
import { CallsealError } from "../../errors.js";
import type { Core } from "../../service/core.js";
import type { StoreOptions } from "../../service/open.js";
import type { TrustedKeys } from "../../verify/receipt.js";
import { indentedJson, printableJson } from "../../visible.js";
import { withExistingStore } from "../home.js";
import { withProgress } from "../progress.js";
import { chooseAgent, type LogOptions } from "./agent.js";
import { printLine } from "./call-lines.js";

async function keysOf({ signer, people }: Core): Promise<TrustedKeys> {
  return { service: signer.publicKey, formerKeys: signer.formerKeys, passkeys: await people.passkeys() };
}

export function storedKeys(options: StoreOptions): Promise<TrustedKeys> {
  return withExistingStore(options, keysOf);
}

export async function showKeys(options: StoreOptions): Promise<void> {
  console.log(indentedJson(await storedKeys(options)));
}

export async function exportThread(options: LogOptions & TraceOptions & { thread: string }): Promise<void> {
  const trace = await withExistingStore(options, async (core) =>
    exportTrace(core, options.thread, await chooseAgent(core.database, options), options),
  );
  if (trace.events.at(-1)?.data.records === 0) {
    throw new CallsealError("not_found", "The log has no record of this thread. Check --thread and --agent.");
  }
  console.log(indentedJson(trace));
}

export function verify(options: StoreOptions): Promise<void> {
  return withExistingStore(options, async (core) => {
    const keys = await keysOf(core);
    const { records, pruned, receipts, passkeyApprovals, heads } = await withProgress((progress) =>
      verifyLog(core.database, keys, progress),
    );
    console.log(
      `Log verified. Records: ${records}. Receipts: ${receipts}. Passkey signatures: ${passkeyApprovals}.`,
    );
    if (pruned > 0) console.log(`Removed by retention, under a signed cut: ${pruned}.`);
    for (const { writer, seq, hash } of heads) console.log(`  head ${writer} ${seq} ${hash}`);
  });
}

export function show(options: LogOptions): Promise<void> {
  return withExistingStore(options, async (core) => {
    let isEmpty = true;
    for await (const body of readEachPassOnce(core.database, options.thread)) {
      if (options.agent !== undefined && agentOf(JSON.parse(body)) !== options.agent) continue;
      isEmpty = false;
      await printLine(printableJson(body));
    }
    if (isEmpty) console.error("No records match.");
  });
}
