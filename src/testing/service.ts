import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { z } from "zod";
import { CallsealError } from "../errors.js";
import type { Service, ServiceOptions } from "../server/create-service.js";
import type { Core } from "../service/core.js";
import { openCore, type StoreOptions } from "../service/open.js";
import { registerAgent } from "../service/team/agents.js";
import { createApiKey } from "../service/team/api-keys.js";
import { createPolicy, proposeDelegation } from "../service/team/delegations.js";
import { type ServicePolicy, servicePolicySchema } from "../service/team/service-policy.js";
import { keyFileText, newSeed, signerFromSeed } from "../store/key-file.js";
import { enrollSoftwarePasskey } from "./enroll.js";

export interface TestService {
  url: string;
  apiKey: string;
  agentId: string;
  /** The path of the agent's key file. */
  agentKey: string;
  close(): Promise<void>;
}

export interface TestServiceOptions extends Partial<Omit<ServiceOptions, "url">> {
  /** What the agent's delegation allows. Left out, it allows everything. */
  policy?: ServicePolicy;
}

const AGENT_ID = "test-agent";
const BY = "test administrator";

/** Where each running test service keeps its data, by URL, so that `testApprover` can enrol there. */
export const testStores: Map<string, StoreOptions> = new Map();

/** Does what an administrator would in the console, and signs the delegation with a software passkey. */
async function delegateAgent(
  core: Core,
  publicKey: string,
  policy: ServicePolicy,
  url: string,
): Promise<string> {
  const administrator = await enrollSoftwarePasskey(core, BY, "administrator");
  const { apiKey, request } = await core.journal.commit(function* (log) {
    yield* registerAgent(AGENT_ID, publicKey, BY, log);
    const policyId = yield* createPolicy("test", policy, BY, log);
    const proposal = { agentId: AGENT_ID, policyId, expiresAt: Date.now() + 24 * 3_600_000, quorum: 1 };
    const { request } = yield* proposeDelegation(proposal, BY, log);
    return { request, apiKey: (yield* createApiKey("test", BY, log)).key };
  });
  const { challenge } = await core.requests.view(request);
  await core.requests.approve(request, administrator.sign(challenge, url), url);
  return apiKey;
}

/**
 * A real service on loopback, with one API key and one delegated agent.
 *
 * ```ts
 * const service = await testService({ policy: { allowedActions: ["transfer"] } });
 * const seal = createSeal({ policy, service });
 * ```
 */
export async function testService({
  policy = {},
  ...options
}: TestServiceOptions = {}): Promise<TestService> {
  const rules = servicePolicySchema.safeParse(policy);
  if (!rules.success) throw new CallsealError("invalid_policy", z.prettifyError(rules.error));
  const folder = mkdtempSync(join(tmpdir(), "callseal-service-"));
  const store = { home: join(folder, "home"), ...options };
  if (store.database) store.key ??= join(folder, "service-key.json");
  const [seed, agentKey] = [newSeed(), join(folder, "agent-key.json")];
  writeFileSync(agentKey, keyFileText(seed, AGENT_ID), { mode: 0o600 });

  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://localhost:${(server.address() as AddressInfo).port}`;
  let service: Service | undefined;

  async function close(): Promise<void> {
    testStores.delete(url);
    server.close().closeAllConnections();
    await service?.close();
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    const core = await openCore(store);
    const { publicKey } = signerFromSeed(seed);
    const apiKey = await delegateAgent(core, publicKey, rules.data, url).finally(() => core.close());
    const { createService } = await import("../server/create-service.js");
    service = createService({ ...store, url });
    server.on("request", getRequestListener(service.fetch, { overrideGlobalObjects: false }));
    testStores.set(url, store);
    return { url, apiKey, agentId: AGENT_ID, agentKey, close };
  } catch (error) {
    await close();
    throw error;
  }
}
