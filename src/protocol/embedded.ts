// The `Authority` of an agent whose service is in its own process.

import { sha256 } from "#crypto";
import { CallsealError } from "../errors.js";
import { Lazy } from "../lazy.js";
import { type WebhookOptions, Webhooks } from "../service/approvals/webhook.js";
import type { Core } from "../service/core.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { InFlight } from "../service/in-flight.js";
import { databaseId, ledgerIdOf } from "../service/ledger/ledger-id.js";
import { activePasskeys } from "../service/team/passkeys.js";
import { homeFiles, isDefaultHome, resolveHome } from "../store/home.js";
import type { KeyFile, Signer } from "../store/key-file.js";
import { claimKeyFile, ensureAgentKey, type Project } from "../store/project.js";
import { agentOf } from "../store/seal-key.js";
import { saveSetting, setting } from "../store/settings.js";
import { run } from "../store/sql.js";
import type { Authority } from "./authority.js";
import { methodsOver } from "./operations.js";

/** What a seal that runs its own service may set. */
export interface Hosting {
  /** In place of the home. */
  postgres?: { database: string; key: string };
  /** Where the application mounts the handler, with no slash at the end. */
  url?: string;
  retentionDays?: number;
  webhook?: WebhookOptions;
}

type AgentKey = Required<KeyFile>;

export async function openEmbeddedAuthority(
  home: string,
  project?: Project,
  hosting: Hosting = {},
): Promise<Authority> {
  const { postgres } = hosting;
  const service = await openEmbeddedService(postgres ?? { home });
  try {
    const key = postgres
      ? await service.core.database.read(agentOf(postgres.key, project?.value))
      : await agentInHome(service.core, home, project);
    return await authorityOf(service, key, hosting, enrolCommandFor(home, hosting));
  } catch (error) {
    await service.close().catch(() => {});
    throw error;
  }
}

/** For another terminal, which may not have this one's variables. The database's address and key are secrets. */
function enrolCommandFor(home: string, { postgres }: Hosting): string {
  if (postgres) return "npx callseal enroll --database URL --key KEY";
  if (isDefaultHome() && home === resolveHome()) return "npx callseal enroll";
  return `npx callseal enroll --home ${/^[\w/.:@-]+$/.test(home) ? home : `'${home.replaceAll("'", "'\\''")}'`}`;
}

async function agentInHome(core: Core, home: string, project?: Project): Promise<AgentKey> {
  const path = project
    ? await core.journal.commit(() => claimKeyFile(home, project))
    : homeFiles(home).agentKey;
  const { agentId, signer } = ensureAgentKey(path, project);
  if (!agentId) throw new CallsealError("invalid_key_file", `The key file ${path} has no agentId.`);
  if (await core.database.read(setting(`moved:${agentId}`))) {
    throw new CallsealError(
      "store_unavailable",
      `This agent was moved out of ${home}. Give the seal its database and key, or another name or home to start afresh.`,
    );
  }
  return { agentId, signer };
}

/** The gate signs a call and the service then checks it, so the second signature comes free. */
function rememberingLast(signer: Signer): Signer {
  let last: { message: Buffer; signature: string } | undefined;
  return {
    ...signer,
    sign(message) {
      if (!last?.message.equals(message))
        last = { message: Buffer.from(message), signature: signer.sign(message) };
      return last.signature;
    },
  };
}

async function authorityOf(
  service: EmbeddedService,
  { agentId, signer: key }: AgentKey,
  { url, retentionDays, webhook }: Hosting,
  enrolCommand: string,
): Promise<Authority> {
  const { core } = service;
  const signer = rememberingLast(key);
  // Other seals may share the store, each with a webhook of its own.
  const outbox = sha256(`${agentId} ${webhook?.url}`);
  const agent = {
    id: agentId,
    publicKey: signer.publicKey,
    delegated: false,
    signer,
    outbox: webhook && outbox,
  };
  // Whoever holds the service's key owns it, so their agent needs no other introduction.
  const database = await core.journal.commit(function* () {
    yield* run`insert into agents (id, public_key, registered_at) values (${agent.id}, ${agent.publicKey}, ${Date.now()})
      on conflict (id) do update set public_key = excluded.public_key`;
    if (url) yield* saveSetting("url", url);
    return yield* databaseId();
  });
  const inFlight = new InFlight();
  let hasLinked = false;
  const handler =
    url && new Lazy(async () => (await import("../service/http/handler.js")).createHandler(core, url));
  if (url) core.activity.follow();
  const retention = retentionDays
    ? new (await import("../service/retention.js")).Retention(core, retentionDays, (entry) => {
        if (entry.level === "error") console.error(`callseal: Retention failed: ${entry.error}`);
      })
    : undefined;
  async function linkTo(id: string): Promise<string> {
    if (url) return `${url}/approve/${id}`;
    hasLinked = true;
    return service.link("approve", id);
  }
  const report = (problem: string): void => console.error(`callseal: ${problem}`);
  const webhooks = webhook && new Webhooks(core, webhook, { outbox, linkTo, report });
  return {
    agentId,
    ledgerId: ledgerIdOf(database, agentId),
    signer,
    ...methodsOver((operation) => (body, signal) => operation.handle(core, agent, body, signal)),
    ...(handler && { handle: async (request) => (await handler.get())(request) }),
    linkTo,
    enrolCommand: async () =>
      (await core.database.read(activePasskeys())).length === 0 ? enrolCommand : undefined,
    flush: () => core.journal.flush(),
    async canClose() {
      await core.journal.flush();
      if (webhooks) return false;
      return !hasLinked || (await core.requests.pending(agentId)).length === 0;
    },
    whileOpen: (work) => inFlight.run(work),
    close: () =>
      inFlight
        .close()
        .then(() => retention?.close())
        .then(() => webhooks?.close())
        .then(service.close),
  };
}
