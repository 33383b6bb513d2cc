// Plays one script with and without a seal, and expects the same requests and the same results.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSeal } from "callseal";
import { afterAll, expect } from "vitest";
import { ask, BARE, resume, thread, WAYS_IN } from "../support/agents.js";
import { MODES, runIn } from "./modes.js";
import { CLIENTS, standIn } from "./stand-in.js";

export const WAYS = ["middleware", "toolNode"];
export const everyPath = (clients = CLIENTS) =>
  clients.flatMap((client) => MODES.flatMap((mode) => WAYS.map((way) => [client, mode, way])));

/** One seal for a file's tests, which is much quicker than one each. Each test then needs a `newThread()`. */
export function sharedSeal(tools) {
  const home = mkdtempSync(join(tmpdir(), "callseal-conformance-"));
  const seal = createSeal({ policy: { tools }, home, onApproval: () => {} });
  afterAll(() => seal.close().finally(() => rmSync(home, { recursive: true })));
  return seal;
}
export const newThread = () => thread(crypto.randomUUID());

/** An agent binds its tools itself. In a hand-built graph that is the application's job. */
export function graphOf(makers, way, { model, tools, hosted = [], ...options }) {
  if (way === "middleware") return makers[way]({ model, tools: [...tools, ...hosted], ...options });
  return makers[way]({ model: model.bindTools([...tools, ...hosted]), tools, ...options });
}

const OPENS = /^<untrusted-[\w-]+ note="[^"]*">\n/;
const CLOSES = /\n<\/untrusted-[\w-]+>$/;
const RANDOM_ID = /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/g;

/** The documented differences: untrusted output is wrapped, and a tool's error is worded in callseal's way. */
function undoSeal(text) {
  const unwrapped = text.replace(OPENS, "").replace(CLOSES, "");
  return unwrapped.replace(
    /^\[tool_error\] Error: (.*)|^Error: (.*)\n Please fix your mistakes\.$/s,
    "failed: $1$2",
  );
}

/** Clients make up ids for calls that have none, and LangChain numbers its tools for structured answers. */
const comparable = (value) =>
  JSON.parse(JSON.stringify(value), (_, each) =>
    typeof each === "string"
      ? undoSeal(each)
          .replace(RANDOM_ID, "id")
          .replace(/extract-\d+/g, "extract")
      : each,
  );

const resultOf = ({ type, content, tool_calls, invalid_tool_calls, tool_call_id, name, artifact }) => ({
  type,
  content,
  tool_calls,
  invalid_tool_calls,
  // For a call with no id, one tool node writes "" and the other nothing.
  tool_call_id: tool_call_id || undefined,
  name,
  artifact,
});

async function play(makers, [client, mode, way], script, seal) {
  const { model, requests } = await standIn(client, script.turns, script.fields);
  const tools = script.tools();
  const graph = graphOf(makers, way, { model, tools, hosted: script.hosted, seal, ...script.options?.() });
  const config = newThread();
  const run = (input) =>
    runIn(mode, graph, input, config).catch(({ message }) => ({ error: message, messages: [], pauses: [] }));
  let state = await run(ask());
  const paused = state.pauses.length > 0;
  if (paused) {
    await script.approve?.();
    state = await run(resume());
  }
  return {
    paused,
    error: state.error,
    ...comparable({
      requests: requests.map(({ path, body }) => ({ path, body })),
      runs: tools.flatMap(({ name, runs }) => runs.map((args) => [name, args])),
      messages: state.messages.map(resultOf),
      structuredResponse: state.structuredResponse,
    }),
  };
}

/**
 * `script` has the stand-in's `turns` and `tools()`, which makes spy tools. It may have the model's `fields`, the
 * provider's `hosted` tools, the agent's `options()`, and `approve()` for a pause. Gives the sealed outcome.
 */
export async function expectAsBare(path, script, seal) {
  const { paused: _, ...bare } = await play(BARE, path, script);
  const sealed = await play(WAYS_IN, path, script, seal);
  expect(sealed).toEqual({ ...bare, paused: sealed.paused });
  return sealed;
}
