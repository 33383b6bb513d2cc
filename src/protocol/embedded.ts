// The `Authority` of an agent whose service is in its own process.

import { CallsealError } from "../errors.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { InFlight } from "../service/in-flight.js";
import { databaseId, ledgerIdOf } from "../service/ledger/ledger-id.js";
import { homeFiles } from "../store/home.js";
import type { Signer } from "../store/key-file.js";
import { claimKeyFile, ensureAgentKey, type Project } from "../store/project.js";
import { run } from "../store/sql.js";
import type { Authority } from "./authority.js";
import { methodsOver } from "./operations.js";

export async function openEmbeddedAuthority(home: string, project?: Project): Promise<Authority> {
  const service = await openEmbeddedService(home);
  try {
    const keyPath = project
      ? await service.core.journal.commit(() => claimKeyFile(home, project))
      : homeFiles(home).agentKey;
    return await authorityOf(service, keyPath, project);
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

export async function authorityOf(
  service: EmbeddedService,
  keyPath: string,
  project?: Project,
): Promise<Authority> {
  const { core } = service;
  const { agentId, signer: key } = ensureAgentKey(keyPath, project);
  if (!agentId) throw new CallsealError("invalid_key_file", `The key file ${keyPath} has no agentId.`);
  const signer = rememberingLast(key);
  const agent = { id: agentId, publicKey: signer.publicKey, delegated: false, signer };
  // Whoever can write to `home` owns this service, so the key that is there needs no other introduction.
  const database = await core.journal.commit(function* () {
    yield* run`insert into agents (id, public_key, registered_at) values (${agent.id}, ${agent.publicKey}, ${Date.now()})
      on conflict (id) do update set public_key = excluded.public_key`;
    return yield* databaseId();
  });
  const inFlight = new InFlight();
  let hasLinked = false;
  return {
    agentId,
    ledgerId: ledgerIdOf(database, agentId),
    signer,
    ...methodsOver((operation) => (body, signal) => operation.handle(core, agent, body, signal)),
    linkTo(id) {
      hasLinked = true;
      return service.link("approve", id);
    },
    flush: () => core.journal.flush(),
    async canClose() {
      await core.journal.flush();
      return !hasLinked || (await core.requests.pending(agentId)).length === 0;
    },
    whileOpen: (work) => inFlight.run(work),
    close: () => inFlight.close().then(service.close),
  };
}
