import { expect, test } from "vitest";
import { scratchApp } from "./support.js";

const app = scratchApp();
const HELD = { paused: true, posts: 0 };

test.each([
  ["in the same invocation", { earlier: false }, HELD],
  ["in an earlier invocation", { earlier: true }, HELD],
  ["and lets a clean one pass", { earlier: true, marked: false }, { paused: false, posts: 1 }],
])("a linked callseal sees the app's own LangChain recall a memory %s", async (_, options, expected) => {
  expect(await app.play("guarded", { from: "linked", ...options })).toEqual(expected);
});

test("a thread whose reads were dropped to make room counts as marked", async () => {
  expect(await app.play("crowded")).toEqual(HELD);
});

test("a reload adds no wrapper, and the seals of both copies are guarded", async () => {
  expect(await app.play("reloaded")).toEqual({ results: [HELD, HELD], sameWrappers: true });
});

test("a broken call to a tool node's tool takes its evidence into the checkpoint", async () => {
  expect(await app.play("stopped")).toEqual({ code: "malformed_call", posts: 0 });
});

test("a graph with no seal keeps its messages, and retains next to nothing", async () => {
  const { alone, beside, retainedMb } = await app.play("unsealed", { threads: 150 });
  expect(beside).toBe(alone);
  // A set of each thread's 300 memories would take 6 MB.
  expect(retainedMb).toBeLessThan(1.5);
});
