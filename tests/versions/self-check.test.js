import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { root, scratchApp } from "./support.js";

const app = scratchApp();
const read = (file) => readFileSync(join(root, file), "utf8");

test("the versions that skip the check are the oldest admitted and the lock file's", () => {
  const { peerDependencies } = JSON.parse(read("package.json"));
  const { packages } = JSON.parse(read("package-lock.json"));
  const names = ["langchain", "@langchain/core", "@langchain/langgraph"];
  expect(JSON.parse(/const TESTED = (.*);/.exec(read("src/langchain/self-check.ts"))[1])).toEqual([
    names.map((name) => peerDependencies[name].slice(1)).join(" "),
    names.map((name) => packages[`node_modules/${name}`].version).join(" "),
  ]);
});

test("an unseen version that holds up works, and the check reaches no callback or tracer", async () => {
  let traced = "";
  const server = createServer(async (request, response) => {
    for await (const chunk of request) traced += chunk;
    response.end("{}");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  app.release();
  const tracing = {
    LANGSMITH_TRACING: "true",
    LANGSMITH_API_KEY: "made-up",
    LANGSMITH_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
  };
  expect(await app.play("firstCall", {}, tracing)).toMatchObject({
    errors: [null, null],
    posts: 2,
    heard: ["use", "use"],
    leaked: false,
  });
  expect(traced).toContain("Posted.");
  expect(traced).not.toContain("callseal_check");
});

test("the check does not call streamEvents, at which newer versions print a warning", async () => {
  app.release();
  app.dropEventStreaming();
  expect(await app.play("firstCall")).toMatchObject({ errors: [null, null], posts: 2 });
});

test.each([
  ["__pregel_checkpointer", "__pregel_saver", "__pregel_checkpointer"],
  ["__pregel_stream", "__pregel_outlet", "__pregel_stream"],
  ["__pregel_scratchpad", "__pregel_notes", "__pregel_scratchpad"],
  ["lc_source", "lc_author", "lc_source"],
  ["handleChatModelStreamEvent", "handleModelEvent", "the text of a streamed call"],
  ["lc:child_config", "lc:config", "ambient config|reads from its store"],
])("with %s renamed, each way in refuses before anything runs", async (name, renamed, cause) => {
  app.release(name, renamed);
  const refusal = expect.stringMatching(new RegExp(`cannot guard this version.*(${cause})`));
  // The one request is from the hand-built graph's own model node.
  expect(await app.play("firstCall")).toEqual({
    errors: [refusal, refusal],
    posts: 0,
    requests: 1,
    heard: [],
    leaked: false,
  });
});
