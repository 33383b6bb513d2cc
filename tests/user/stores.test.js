import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test } from "vitest";
import { openTeam } from "../console/team.js";
import { ask, codes, resume, WAYS_IN } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { as, awaited, bank, PASSKEY, pay } from "./bank.js";

async function saverOn(database) {
  if (!database) return SqliteSaver.fromConnString(":memory:");
  const saver = PostgresSaver.fromConnString(database);
  onTestFinished(() => saver.end());
  await saver.setup();
  return saver;
}

describeOnEachStore("a call's user", (newStore) => {
  test("outlasts another's wake-up and replay, with that database's checkpointer", async () => {
    const store = await newStore();
    const [{ service }, checkpointer] = [await openTeam(store), await saverOn(store.database)];
    const { seal, agent, runs } = bank(PASSKEY, [pay()], { way: WAYS_IN.toolNode, service, checkpointer });
    const [id] = awaited(await agent.invoke(ask(), as("ada")));
    const { config: paused } = await agent.getState(as());
    await (await testApprover(seal)).approve(id);
    expect(awaited(await agent.invoke(resume("reject"), as("eve")))).toEqual([id]);
    expect(codes(await agent.invoke(null, as("ada")))).toEqual(["ok"]);
    expect(codes(await agent.invoke(null, as("eve", paused)))).not.toContain("ok");
    expect(runs).toHaveLength(1);
  });
});
