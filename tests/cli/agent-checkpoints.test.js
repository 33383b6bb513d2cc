import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { emptyCheckpoint } from "@langchain/langgraph-checkpoint";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { FolderCheckpoints } from "../../dist/internals/tools.js";
import { ask, BARE, replies, spyTool } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const oneOf = fc.constantFrom;
const step = fc.record({
  action: oneOf("put", "put", "write", "write", "write", "delete"),
  thread: oneOf("a", "b"),
  task: oneOf(["t1", "pull,z"], ["t2", "pull,a"], ["t3", undefined]),
  writes: fc.array(fc.tuple(oneOf("messages", "__interrupt__", "__resume__"), fc.integer()), {
    maxLength: 3,
  }),
});

const WRITTEN_TWICE = ["put", "write", "write"].map((action, value) => ({
  action,
  thread: "a",
  task: ["t1"],
  writes: ["messages", "__interrupt__"].map((channel) => [channel, value]),
}));

async function play(saver, steps, run) {
  const at = (thread, checkpoint_id) => ({
    configurable: { thread_id: `${run}${thread}`, checkpoint_ns: "", checkpoint_id },
  });
  const heads = {};
  for (const [index, { action, thread, task, writes }] of steps.entries()) {
    if (action === "put") {
      const checkpoint = { ...emptyCheckpoint(), id: `${100 + index}`, ts: "", channel_values: { writes } };
      heads[thread] = await saver.put(heads[thread] ?? at(thread), checkpoint, { step: index % 2 });
    } else if (action === "delete") {
      await saver.deleteThread(`${run}${thread}`);
      delete heads[thread];
    } else if (heads[thread]) await saver.putWrites(heads[thread], writes, ...task);
  }
  const seen = [await saver.getTuple(at("a")), await saver.getTuple(at("b", "101"))];
  for (const options of [undefined, { limit: 2, filter: { step: 1 } }, { before: at("a", "105") }]) {
    for await (const tuple of saver.list(at("a"), options)) seen.push(tuple);
  }
  return seen;
}

test("the agent's checkpoints read back as those of LangGraph's saver do", async () => {
  const saver = new FolderCheckpoints(scratchFolder(), "/project");
  onTestFinished(() => saver.close());
  let run = 0;
  const agrees = async (steps) => {
    run++;
    expect(await play(saver, steps, run)).toEqual(await play(new MemorySaver(), steps, run));
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 20 }), agrees), {
    seed: 1,
    numRuns: 20,
    examples: [[WRITTEN_TWICE]],
  });
});

test("a listing covers every namespace or thread that its config leaves out", async () => {
  const saver = new FolderCheckpoints(scratchFolder(), "/project");
  onTestFinished(() => saver.close());
  for (const [thread_id, checkpoint_ns, id] of [
    ["a", "", "1"],
    ["a", "inner", "2"],
    ["b", "", "3"],
  ]) {
    await saver.put({ configurable: { thread_id, checkpoint_ns } }, { ...emptyCheckpoint(), id }, {});
  }
  async function listed(configurable) {
    const ids = [];
    for await (const { checkpoint } of saver.list({ configurable })) ids.push(checkpoint.id);
    return ids;
  }
  expect(await listed({})).toEqual(["3", "2", "1"]);
  expect(await listed({ thread_id: "a" })).toEqual(["2", "1"]);
  expect(await listed({ thread_id: "a", checkpoint_ns: "" })).toEqual(["1"]);
  const latest = await saver.getTuple({ configurable: { thread_id: "a", checkpoint_id: "" } });
  expect(latest.checkpoint.id).toBe("1");
  expect(await saver.getTuple({})).toBeUndefined();
});

test("the threads' file has a version, and a newer one is refused", () => {
  const home = scratchFolder();
  new FolderCheckpoints(home, "folder").close();
  const file = new Sqlite(join(home, "threads", readdirSync(join(home, "threads"))[0]));
  expect(file.pragma("user_version", { simple: true })).toBe(1);
  file.exec("pragma user_version = 2").close();
  expect(() => new FolderCheckpoints(home, "folder")).toThrow("Upgrade callseal");
});

test("a long thread's file grows with its conversation, and every thread stays whole", async () => {
  const [home, calls, result] = [scratchFolder(), 40, "x".repeat(4000)];
  const checkpointer = new FolderCheckpoints(home, "folder");
  const on = (thread_id) => ({ configurable: { thread_id } });
  const tools = [spyTool("read", undefined, () => result)];
  const agent = (count) =>
    BARE.middleware({ tools, turns: Array(count).fill({ name: "read" }), checkpointer });
  await agent(1).invoke(ask(), on("short"));
  await agent(calls).invoke(ask(), { ...on("long"), recursionLimit: 200, durability: "sync" });
  const stored = async (id) =>
    replies((await agent(0).graph.getState(on(id))).values).map(({ text }) => text);
  expect(await stored("short")).toEqual([result]);
  expect(await stored("long")).toEqual(Array(calls).fill(result));
  checkpointer.close();
  const [file] = readdirSync(join(home, "threads"));
  expect(statSync(join(home, "threads", file)).size).toBeLessThan(6 * calls * result.length);
});
