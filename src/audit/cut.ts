// Retention removes the start of a chain, and signs the place where the rest begins.
import { verifyEd25519 } from "#crypto";
import type { Signer } from "../store/key-file.js";
import { first, run, type SqlTask } from "../store/sql.js";
import { emptyChain, type Head } from "./chain.js";
import { broken, links, PAGE_SIZE, recordsAfter } from "./links.js";

/** It has a label of its own, or any old head would pass as a cut. */
export function cutPayload({ writer, seq, hash }: Head): Uint8Array {
  return Buffer.from(JSON.stringify(["callseal.audit-cut.v1", writer, seq, hash]));
}

export function* startOfChain(writer: string, serviceKey: string): SqlTask<Head> {
  const row = yield* first<Head & { signature: string }>`
    select writer, seq, hash, signature from audit_cuts where writer = ${writer}`;
  if (!row) return emptyChain(writer);
  const { signature, ...cut } = row;
  if (verifyEd25519(serviceKey, cutPayload(cut), signature)) return cut;
  throw broken(writer, cut.seq, "the cut here was not signed by the trusted service key.");
}

/** Removes up to a page of records from before `time`, and counts them. They are checked first: a cut hides no edit. */
export function* cutChain(writer: string, time: number, signer: Signer): SqlTask<number> {
  const start = yield* startOfChain(writer, signer.publicKey);
  let cut = start;
  for (const { head, entry } of links(start, yield* recordsAfter(start, Number.MAX_SAFE_INTEGER))) {
    if (entry.at >= time) break;
    cut = head;
  }
  if (cut === start) return 0;
  yield* run`delete from audit_records where writer = ${writer} and seq > ${start.seq} and seq <= ${cut.seq}`;
  yield* run`delete from audit_pages where writer = ${writer} and page <= ${Math.floor((cut.seq - 1) / PAGE_SIZE)}`;
  yield* run`insert into audit_cuts (writer, seq, hash, signature)
    values (${writer}, ${cut.seq}, ${cut.hash}, ${signer.sign(cutPayload(cut))})
    on conflict (writer) do update set seq = excluded.seq, hash = excluded.hash, signature = excluded.signature`;
  return cut.seq - start.seq;
}
