// The `Authority` of an agent whose service is in its own process.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { exportTrace } from "../audit/trace.js";
import { CallsealError } from "../errors.js";
import type { Authority } from "../service/authority.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { InFlight } from "../service/in-flight.js";
import { databaseId, ledgerIdOf } from "../service/ledger/ledger-id.js";
import { homeFiles } from "../store/home.js";
import { ensureKeyFile, type Signer } from "../store/key-file.js";
import { run } from "../store/sql.js";

export async function openEmbeddedAuthority(home: string): Promise<Authority> {
  const service = await openEmbeddedService(home);
  try {
    return await authorityOf(service, homeFiles(home).agentKey);
  } catch (error) {
    await service.close().catch(() => {});
    throw error;
  }
}

/** The gate signs a call and the service then checks it, so the second signature comes free. */
function rememberingLast(signer: Signer): Signer {
  let last: { message: Buffer; signature: string } | undefined;
  return {
    publicKey: signer.publicKey,
    sign(message) {
      if (!last?.message.equals(message))
        last = { message: Buffer.from(message), signature: signer.sign(message) };
      return last.signature;
    },
  };
}

export async function authorityOf(service: EmbeddedService, keyPath: string): Promise<Authority> {
  const { calls, requests, journal } = service.core;
  const { agentId, signer: key } = ensureKeyFile(keyPath, `${hostname()}-${randomBytes(3).toString("hex")}`);
  if (!agentId) throw new CallsealError("invalid_key_file", `The key file ${keyPath} has no agentId.`);
  const signer = rememberingLast(key);
  const agent = { id: agentId, publicKey: signer.publicKey, delegated: false, signer };
  // Whoever can write to `home` owns this service, so the key that is there needs no other introduction.
  const database = await journal.commit(function* () {
    yield* run`insert into agents (id, public_key, registered_at) values (${agent.id}, ${agent.publicKey}, ${Date.now()})
      on conflict (id) do update set public_key = excluded.public_key`;
    return yield* databaseId();
  });
  const inFlight = new InFlight();
  return {
    agentId,
    ledgerId: ledgerIdOf(database, agentId),
    signer,
    challenge: (call, lifetimeMs) => calls.challenge(agent, call, lifetimeMs),
    ask: (signed) => calls.ask(agent, signed),
    verify: (signed) => calls.verify(agent, signed),
    reenter: (call, seen, lease) => calls.reenter(agent, call, seen, lease),
    finish: (finish, record) => calls.finish(agent, finish, record),
    mark: (marking) => calls.mark(agent, marking),
    useMemory: (use) => calls.useMemory(agent, use),
    reserve: (reservation) => calls.reserve(agent, reservation),
    settle: (settlements) => calls.settle(agent, settlements),
    bills: (thread) => calls.bills(agent, thread),
    record: (record) => calls.record(agent, record),
    reject: (id, by) => requests.reject(id, by),
    noteAnswers: (id, answers) => requests.noteAnswers(id, answers),
    settled: (id, signal) => requests.settled(id, signal),
    pending: () => requests.pending(agentId),
    trace: (thread) => exportTrace(service.core, thread, agentId),
    linkTo: (id) => service.link("approve", id),
    whileOpen: (work) => inFlight.run(work),
    close: () => inFlight.close().then(service.close),
  };
}
