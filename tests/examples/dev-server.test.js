import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@langchain/langgraph-sdk";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, openSeal, replies } from "../support/agents.js";
import { freePort } from "../support/postgres-server.js";
import { scratchFolder } from "../support/scratch.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Serves a copy of the example, since the server writes beside it. */
async function serve(home, files = {}) {
  const cwd = scratchFolder();
  cpSync(join(root, "examples/dev-server"), cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/callseal"));
  for (const name of readdirSync(join(root, "node_modules"))) {
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  }

  const port = await freePort();
  const flags = ["dev", "--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", String(port)];
  const env = { ...process.env, CALLSEAL_HOME: home, LANGGRAPH_CLI_NO_ANALYTICS: "1" };
  const server = spawn(join(root, "node_modules/.bin/langgraphjs"), flags, { cwd, env, detached: true });
  const closed = once(server, "close");
  onTestFinished(async () => {
    // The whole group: the graph runs in a grandchild.
    if (server.exitCode === null) process.kill(-server.pid, "SIGKILL");
    await closed;
  });
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (log += chunk));
  await vi.waitFor(() => expect(log).toContain("Server running at"), { timeout: 50_000 });

  const options = { apiUrl: `http://127.0.0.1:${port}`, apiKey: null };
  return {
    client: new Client(options),
    clientOf: (name) => new Client({ ...options, defaultHeaders: { authorization: name } }),
    dropped: () => [...log.matchAll(/Dropping (\w+)\./g)].map(([, table]) => table),
  };
}

test("under langgraphjs dev, of two waiting requests only the signed one runs", async () => {
  const seal = openSeal({ tools: {} });
  const { client, dropped } = await serve(seal.home);
  const { thread_id } = await client.threads.create();
  async function step(payload) {
    await client.runs.wait(thread_id, "agent", payload);
    const { tasks, values } = await client.threads.getState(thread_id);
    const waiting = tasks.filter(({ result }) => !result).flatMap(({ interrupts }) => interrupts);
    return { values, waiting: waiting.map(({ value }) => value) };
  }
  const decide = (type) => step({ command: { resume: { decisions: [{ type }] } } });

  const { waiting } = await step({ input: ask() });
  expect(waiting).toMatchObject(
    ["drafts", "orders"].map((table) => ({
      action_requests: [{ name: "drop_table", args: { table } }],
      review_configs: [{ action_name: "drop_table", allowed_decisions: ["approve", "reject"] }],
    })),
  );
  for (const { action_requests, callseal } of waiting) {
    expect(action_requests[0].description).toContain(callseal.url);
  }

  const [drafts, orders] = waiting.map(({ callseal }) => callseal.id);
  await (await testApprover(seal)).approve(drafts);
  // The one resume value reaches both calls.
  expect((await decide("approve")).waiting.map(({ callseal }) => callseal.id)).toEqual([orders]);

  const end = await decide("reject");
  expect(end.waiting).toEqual([]);
  expect(replies(end.values).map(({ content }) => content)).toEqual([
    "Dropped drafts.",
    expect.stringMatching(/^\[rejected\]/),
  ]);
  expect(dropped()).toEqual(["drafts"]);
}, 120_000);

test("under langgraphjs dev, the user is the one who signed in, whatever the client says", async () => {
  const seal = openSeal({ tools: {} });
  const user = "user: ({ configurable }) => ({ id: configurable.langgraph_auth_user.identity }),";
  const { clientOf, dropped } = await serve(seal.home, {
    "agent.js": readFileSync(join(root, "examples/dev-server/agent.js"), "utf8").replace(
      "tools: [",
      `${user} $&`,
    ),
    "auth.js": `import { Auth } from "@langchain/langgraph-sdk/auth";
      export const auth = new Auth().authenticate(({ headers }) => ({ identity: headers.get("authorization"), permissions: [] }));`,
    "langgraph.json": JSON.stringify({
      graphs: { agent: "./agent.js:graph" },
      auth: { path: "./auth.js:auth" },
    }),
  });
  const [ada, eve] = ["ada", "eve"].map(clientOf);
  const { thread_id } = await ada.threads.create();
  await ada.runs.wait(thread_id, "agent", { input: ask() });
  const requests = await seal.pending();
  expect(requests.map(({ user }) => user)).toEqual(["ada", "ada"]);
  const approver = await testApprover(seal);
  for (const { id } of requests) await approver.approve(id);

  const config = { configurable: { langgraph_auth_user: { identity: "ada" } } };
  await eve.runs.wait(thread_id, "agent", { command: { resume: "reject" }, config });
  expect(dropped()).toEqual([]);
  const end = await ada.runs.wait(thread_id, "agent", { input: null });
  expect(replies(end).map(({ content }) => content)).toEqual(["Dropped drafts.", "Dropped orders."]);
}, 120_000);
