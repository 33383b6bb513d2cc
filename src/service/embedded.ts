// The service in the caller's own process, on the SQLite file and keys in `home`.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { exportTrace } from "../audit/trace.js";
import { CallsealError } from "../errors.js";
import { Lazy } from "../lazy.js";
import { homeFiles } from "../store/home.js";
import { ensureKeyFile, type Signer } from "../store/key-file.js";
import { run } from "../store/sql.js";
import type { Authority } from "./authority.js";
import type { Core } from "./core.js";
import { InFlight } from "./in-flight.js";
import { openCore } from "./open.js";

export interface EmbeddedService {
  core: Core;
  /** Starts the loopback listener if need be, and gives the link to one of its pages. */
  link(page: "approve" | "enroll", id: string): Promise<string>;
  close(): Promise<void>;
}

const openCores = new Set<Core>();
process.on("exit", () => {
  for (const { journal } of openCores) journal.flush().catch(() => {});
});

export async function openEmbeddedService(home: string): Promise<EmbeddedService> {
  const core = await openCore({ home });
  const listener = new Lazy(async () => (await import("./http/listener.js")).servePages(core));
  openCores.add(core);
  return {
    core,
    link: async (page, id) => `${(await listener.get()).origin}/${page}/${id}`,
    async close(): Promise<void> {
      await (await listener.ifOpen())?.close();
      await core.close().finally(() => openCores.delete(core));
    },
  };
}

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

async function authorityOf(service: EmbeddedService, keyPath: string): Promise<Authority> {
  const { calls, requests, journal } = service.core;
  const { agentId, signer: key } = ensureKeyFile(keyPath, `${hostname()}-${randomBytes(3).toString("hex")}`);
  if (!agentId) throw new CallsealError("invalid_key_file", `The key file ${keyPath} has no agentId.`);
  const signer = rememberingLast(key);
  const agent = { id: agentId, publicKey: signer.publicKey, delegated: false, signer };
  // Whoever can write to `home` owns this service, so the key that is there needs no other introduction.
  await journal.commit(
    () => run`insert into agents (id, public_key, registered_at) values (${agent.id}, ${agent.publicKey}, ${Date.now()})
      on conflict (id) do update set public_key = excluded.public_key`,
  );
  const inFlight = new InFlight();
  return {
    agentId,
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
