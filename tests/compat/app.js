// One application, which runs on a release to store its state, and on today's code to carry on.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { getRequestListener } from "@hono/node-server";
import { Command, END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSeal, createSecuredAgent } from "callseal";
import { connectMcp } from "callseal/mcp";
import { createService } from "callseal/service";
import { scriptedModel } from "callseal/testing";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** The user's message is the JSON of the calls that the model then makes. */
const model = scriptedModel([
  (messages) => JSON.parse(messages.findLast(({ type }) => type === "human").text),
]);
const asking = (calls) => ({ messages: [{ role: "user", content: JSON.stringify(calls) }] });
const replies = ({ messages }) =>
  messages
    .slice(messages.findLastIndex(({ type }) => type === "human"))
    .filter(({ type }) => type === "tool");

const BUILDERS = {
  middleware: (seal, tools, checkpointer) =>
    createAgent({ model, tools, checkpointer, middleware: [seal.middleware()] }).graph,
  createSecuredAgent: (seal, tools, checkpointer) =>
    createSecuredAgent({ seal, model, tools, checkpointer }).graph,
  toolNode: (seal, tools, checkpointer) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode("tools", seal.toolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition, ["tools", END])
      .addEdge("tools", "model")
      .compile({ checkpointer }),
};

/** The ways in whose threads each store holds. */
export const WAYS = { sqlite: Object.keys(BUILDERS), postgres: ["createSecuredAgent"] };

export const pay = (amount) => ({ name: "pay", args: { amount } });
export const topUp = (amount) => ({ name: "top_up", args: { amount } });
export const save = (path) => ({ name: "save", args: { path } });

/** `runs` lists the effects. A thread's id is its way in and its name. */
export function openApp(folder, store, options) {
  const seal = createSeal({ policy: join(folder, "policy.yaml"), onApproval: () => {}, ...options });
  const checkpointer = SqliteSaver.fromConnString(join(folder, `${store}-checkpoints.db`));
  const runs = [];
  const effect = (name, shape) =>
    tool(
      (args) => {
        runs.push({ name, args });
        return `Ran ${name} ${Object.values(args)}`;
      },
      { name, schema: z.object(shape) },
    );
  const tools = [
    effect("pay", { amount: z.number() }),
    effect("top_up", { amount: z.number() }),
    effect("save", { path: z.string() }),
    effect("inbox", {}),
  ];

  function thread(name, way = "createSecuredAgent") {
    const delegate = tool(
      async ({ amount }, config) =>
        replies(await BUILDERS[way](seal, tools).invoke(asking([pay(amount)]), config))[0].text,
      { name: "delegate", schema: z.object({ amount: z.number() }) },
    );
    const graph = BUILDERS[way](seal, [...tools, delegate], checkpointer);
    const id = `${way}-${name}`;
    const config = { configurable: { thread_id: id } };
    /** Resolves to the turn's results, a refusal as its code, or to "paused". */
    async function invoke(input, from = config) {
      const state = await graph.invoke(input, from);
      if (state.__interrupt__?.length) return "paused";
      return replies(state).map((reply) => reply.metadata?.callseal?.code ?? reply.text);
    }
    return {
      id,
      ask: (...calls) => invoke(asking(calls)),
      wake: () => invoke(new Command({ resume: "wake" })),
      pending: async () => (await seal.pending()).filter((request) => request.thread === id),
      /** Runs again from the checkpoint before the thread's first call. */
      async replay() {
        let before;
        for await (const state of graph.getStateHistory(config))
          if (state.next.includes("tools")) before = state;
        return invoke(null, before.config);
      },
    };
  }

  async function close() {
    await seal.close();
    checkpointer.db.close();
  }
  return { seal, runs, thread, close, forget: ({ id }) => checkpointer.deleteThread(id) };
}

export async function serve(store) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://localhost:${server.address().port}`;
  const service = createService({ ...store, url, log: () => {} });
  server.on("request", getRequestListener(service.fetch, { overrideGlobalObjects: false }));
  // The store opens at the first request, and the commands need it to exist.
  await fetch(`${url}/readyz`);
  async function close() {
    server.close().closeAllConnections();
    await service.close();
  }
  return { url, close };
}

export function openMcp(folder) {
  const args = [here("../mcp/server.js"), "--tools", join(folder, "mcp-tools.json")];
  const servers = { db: { command: process.execPath, args } };
  return connectMcp({ servers, lockFile: join(folder, "mcp.lock.json"), home: join(folder, "home") });
}

/** The commands of the package in `checkout`. Each resolves to its output, and has its process in `child`. */
export function commandLine(checkout = here("../..")) {
  const manifest = join(checkout, "package.json");
  const main = join(checkout, JSON.parse(readFileSync(manifest, "utf8")).bin.callseal);
  return (args, { cwd, env, ...store } = {}) => {
    const flags = Object.entries(store).flatMap(([name, value]) => [`--${name}`, value]);
    const words = ["--import", new URL("./clock.js", import.meta.url).href, main, ...args, ...flags];
    const running = promisify(execFile)(process.execPath, words, { cwd, env: { ...process.env, ...env } });
    running.child.stdin.end();
    return Object.assign(
      running.then(({ stdout }) => stdout),
      { child: running.child },
    );
  };
}

/** Where and how the coding agent runs, against a stand-in for its model. */
export const codingAgent = (folder, { baseURL, apiKey }) => ({
  cwd: join(folder, "project"),
  env: { CALLSEAL_HOME: join(folder, "home"), DEEPSEEK_BASE_URL: baseURL, DEEPSEEK_API_KEY: apiKey },
  model: "deepseek:deepseek-flash",
  policy: "policy.yaml",
});

/** Resolves to the first approval link that a command prints, or rejects if the command ends first. */
export function linkFrom(command) {
  let output = "";
  return new Promise((resolve, reject) => {
    command.child.stdout.on("data", (chunk) => {
      output += chunk;
      const link = /(http:\S+)\s/.exec(output)?.[1];
      if (link) resolve(link);
    });
    command.then(() => reject(new Error(`No link in: ${output}`)), reject);
  });
}
