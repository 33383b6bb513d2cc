import { once } from "node:events";
import { readLog } from "../audit/read-log.js";
import { verifyLog } from "../audit/verify-log.js";
import { printableJson } from "../content/visible.js";
import type { StoreOptions } from "../service/open.js";
import { withExistingStore } from "./home.js";

export function verify(options: StoreOptions): Promise<void> {
  return withExistingStore(options, async (core) => {
    const keys = { service: core.signer.publicKey, passkeys: await core.people.passkeys() };
    const { records, pruned, receipts, passkeyApprovals, heads } = await verifyLog(core.database, keys);
    console.log(
      `Log verified. Records: ${records}. Receipts: ${receipts}. Passkey signatures: ${passkeyApprovals}.`,
    );
    if (pruned > 0) console.log(`Removed by retention, under a signed cut: ${pruned}.`);
    for (const { writer, seq, hash } of heads) console.log(`  head ${writer} ${seq} ${hash}`);
  });
}

export function show(options: StoreOptions & { thread?: string }): Promise<void> {
  return withExistingStore(options, async (core) => {
    for await (const { body } of readLog(core.database, options.thread)) {
      if (!process.stdout.write(`${printableJson(body)}\n`)) await once(process.stdout, "drain");
    }
  });
}
