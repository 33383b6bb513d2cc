import { messageOf } from "../errors.js";
import type { Database } from "../store/sql.js";
import { type TrustedKeys, verifyReceipt } from "../verify/receipt.js";
import { broken, type Link } from "./links.js";
import { type Progress, type Walked, walkLog } from "./walk-log.js";

export interface LogSummary extends Walked {
  receipts: number;
  passkeyApprovals: number;
}

/** Checks every chain, signed head and receipt. Throws a `CallsealError` that names the first bad record. */
export async function verifyLog(
  database: Database,
  keys: TrustedKeys,
  progress?: Progress,
): Promise<LogSummary> {
  const counts = { receipts: 0, passkeyApprovals: 0 };
  async function checkReceipt({ head, entry }: Link): Promise<void> {
    if (entry.kind !== "authorized") return;
    await verifyReceipt(entry.receipt, keys).catch((error: unknown) => {
      throw broken(head.writer, head.seq, messageOf(error));
    });
    counts.receipts++;
    counts.passkeyApprovals += entry.receipt.approvals.length;
  }
  return { ...(await walkLog(database, keys.service, checkReceipt, { progress })), ...counts };
}
