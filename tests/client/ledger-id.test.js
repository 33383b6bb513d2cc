import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openEmbeddedAuthority } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { connectAgent } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";

async function ledgerOf(opening) {
  const agent = await opening;
  await agent.close();
  return agent.ledgerId;
}

test("a home keeps its ledger's id, and a fresh disk with the same keys has another", async () => {
  const [home, fresh] = [scratchFolder(), scratchFolder()];
  const id = await ledgerOf(openEmbeddedAuthority(home));
  for (const key of ["agent-key.json", "service-key.json"]) copyFileSync(join(home, key), join(fresh, key));
  expect(await ledgerOf(openEmbeddedAuthority(home))).toBe(id);
  expect(await ledgerOf(openEmbeddedAuthority(fresh))).not.toBe(id);
});

describeOnEachStore("a shared service's ledger", (newStore) => {
  test("is the same at each replica, and differs by agent and by database", async () => {
    const store = await newStore();
    const service = await openService(store);
    const id = await ledgerOf(connectAgent(service));
    expect(await ledgerOf(connectAgent(await openService(store)))).toBe(id);
    expect(await ledgerOf(connectAgent(service, { agentId: "other" }))).not.toBe(id);
    expect(await ledgerOf(connectAgent(await openService(await newStore())))).not.toBe(id);
  });
});

test("a service that does not name its database goes by its key", async () => {
  const unnamed = async () =>
    behindProxy(await openService(), async ({ forward }) => {
      const { status, json } = await forward();
      return { status, json: { ...json, callseal: { api: 1 } } };
    });
  const service = await unnamed();
  const id = await ledgerOf(connectAgent(service));
  expect(await ledgerOf(connectAgent(service))).toBe(id);
  expect(await ledgerOf(connectAgent(await unnamed()))).not.toBe(id);
});
