import { fileURLToPath } from "node:url";
import { testApprover } from "callseal/testing";
import { expect, test, vi } from "vitest";
import { openSeal } from "../support/agents.js";
import { describeOnPostgres } from "../support/postgres.js";
import { justClaimed, newLease, payCall, signCall } from "../support/replica.js";
import { runNode } from "../support/workers.js";
import { agentAt, audit, replica, service } from "./support.js";

const WORKER = fileURLToPath(new URL("./worker.js", import.meta.url));

describeOnPostgres("two replicas", (newStore) => {
  async function cluster() {
    const store = await newStore();
    const credentials = await service(store);
    return { store, credentials, replicas: await Promise.all([replica(store), replica(store)]) };
  }

  test("of 20 concurrent verifies or claims, one wins", async () => {
    const { store, credentials, replicas } = await cluster();
    const agents = await Promise.all(replicas.map((each) => agentAt(each, credentials)));
    const race = (attempt) =>
      Promise.all(Array.from({ length: 20 }, (_, index) => attempt(agents[index % 2])));
    for (let round = 0; round < 10; round++) {
      const signed = await signCall(agents[0], `task ${round}`);
      const verifies = await race((agent) => agent.verify({ ...signed, lease: newLease() }));
      expect(verifies.map(({ status }) => status).sort()).toEqual(["claimed", ...Array(19).fill("raced")]);
      const claims = await race((agent) =>
        agent.reenter(payCall(`task ${round}`), justClaimed(signed), newLease()),
      );
      expect(claims.filter(Boolean)).toHaveLength(1);
    }
    expect((await audit("verify", store)).stdout).toContain("Receipts: 10.");
  });

  test("one that is killed under load loses no acknowledged record", async () => {
    const { store, credentials, replicas } = await cluster();
    const agents = await Promise.all(
      replicas.map((each) => agentAt(each, credentials, { deadlineMs: 2000 })),
    );
    const acknowledged = [[], []];
    let [tasks, stopped] = [0, false];
    const clients = Array.from({ length: 32 }, async (_, index) => {
      const agent = agents[index % 2];
      while (!stopped) {
        const { receipt } = await agent.verify(await signCall(agent, `task ${tasks++}`));
        acknowledged[index % 2].push(receipt.challenge);
      }
    });
    const ended = Promise.allSettled(clients);
    const reaches = (list, count) =>
      vi.waitUntil(() => list.length >= count, { timeout: 30_000, interval: 5 });
    await reaches(acknowledged[0], 150);
    expect(await replicas[0].stop("SIGKILL")).toBe("SIGKILL");
    await reaches(acknowledged[1], acknowledged[1].length + 100);
    stopped = true;
    await ended;
    const lines = (await audit("show", store)).stdout.trim().split("\n");
    const log = lines.map((line) => JSON.parse(line).receipt?.challenge);
    expect(acknowledged.flat().filter((challenge) => !log.includes(challenge))).toEqual([]);
    expect(await audit("verify", store)).toMatchObject({ status: 0, stderr: "" });
  });

  test("an agent paused on one worker resumes on another, once", async () => {
    const { credentials, replicas } = await cluster();
    const checkpoints = (await newStore()).database;
    async function work({ url }, resume) {
      const job = { service: { ...credentials, url }, checkpoints, resume };
      const { stdout, stderr } = await runNode(WORKER, JSON.stringify(job));
      return stdout ? JSON.parse(stdout) : stderr;
    }
    expect(await work(replicas[0], false)).toEqual({ runs: 0, paused: true });
    await replicas[0].stop("SIGKILL");
    const seal = openSeal({ tools: { pay: { risk: "destructive" } } }, { service: credentials });
    const [{ id }] = await seal.pending();
    await (await testApprover(seal)).approve(id);
    const resumed = await Promise.all([work(replicas[1], true), work(replicas[1], true)]);
    expect(resumed.map(({ runs }) => runs).sort()).toEqual([0, 1]);
  });
});
