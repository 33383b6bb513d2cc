// Verifying a big log takes a while, so it runs in the background and its dated result is kept.
import { verifyLog } from "../../../audit/verify-log.js";
import { CallsealError } from "../../../errors.js";
import type { Core } from "../../core.js";
import type { Verification } from "./shared.js";

const FRESH_MS = 3_600_000;
const latest = new WeakMap<Core, Verification>();

async function verify({ database, signer, people }: Core): Promise<Verification> {
  const at = Date.now();
  try {
    const keys = {
      service: signer.publicKey,
      formerKeys: signer.formerKeys,
      passkeys: await people.passkeys(),
    };
    const { records, receipts } = await verifyLog(database, keys);
    return { state: "verified", at, records, receipts };
  } catch (error) {
    return error instanceof CallsealError && error.code === "verification_failed"
      ? { state: "broken", at, problem: error.message }
      : { state: "unchecked", at, problem: "The store could not be read." };
  }
}

export function verificationOf(core: Core, again: boolean): Verification {
  const known = latest.get(core);
  if (known && (known.state === "checking" || (!again && Date.now() - known.at < FRESH_MS))) return known;
  latest.set(core, { state: "checking" });
  void verify(core).then((result) => latest.set(core, result));
  return { state: "checking" };
}
