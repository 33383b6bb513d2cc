// Stores a release's state as a fixture: node tests/compat/record.js PATH_OF_A_BUILT_CHECKOUT
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { register, syncBuiltinESMExports } from "node:module";
import os, { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

if (!process.argv[2]) throw new Error("Give the path of a release's checkout, installed and built.");
const checkout = resolve(process.argv[2]);
const manifest = join(checkout, "package.json");
const { version } = JSON.parse(readFileSync(manifest, "utf8"));
const fixture = fileURLToPath(new URL(`releases/${version}`, import.meta.url));
if (existsSync(fixture)) throw new Error(`${fixture} exists. What a release stored is never recorded again.`);

// The host's name goes into the agent's id and the ledger.
os.hostname = () => "example";
syncBuiltinESMExports();

// From here on, the tests' files get the release's callseal, and the release's copy of each library.
const hook = `export const resolve = (name, context, next) =>
  next(name, /^[@a-z]/.test(name) && context.parentURL?.startsWith(${JSON.stringify(new URL("..", import.meta.url))})
    ? { ...context, parentURL: ${JSON.stringify(pathToFileURL(manifest))} }
    : context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
const { deepseekStandIn } = await import("../support/deepseek.js");
const { POSTGRES_FOLDER, startPostgres } = await import("../support/postgres-server.js");
const { codingAgent, commandLine, linkFrom, openApp, openMcp, pay, save, serve, topUp, WAYS } = await import(
  "./app.js"
);
const { pack } = await import("./fixture.js");
const { approve, enrol, grant, reject } = await import("./passkey.js");

// A rule's hash covers its root, so the root is a fixed path. No tool touches it, and it need not exist.
const POLICY = `version: 1
tools:
  inbox: { risk: read }
  delegate: { risk: write, trustedOutput: true }
  pay:
    risk: write
    trustedOutput: true
    allow: { amount: { min: 0, max: 5000 } }
    autoApprove: { amount: { max: 100 } }
    limits: [{ calls: 2, per: thread }]
    examples: [{ args: { amount: 50 }, verdict: agent }]
  top_up: { risk: write, trustedOutput: true, limits: [{ sum: amount, max: 100, per: 24h }] }
  save:
    risk: write
    approval: passkey
    trustedOutput: true
    paths: [path]
    workspaceRoot: /workspace
    grant: { calls: 3, minutes: 30 }
  drop_*: { risk: destructive }
`;
const AGENT_POLICY =
  "workspaceRoot: .\ntools:\n  execute: { risk: code_exec, command: command, approval: passkey }\n";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "callseal-record-")));
const at = (name) => join(folder, name);
const writeJson = (name, value) => writeFileSync(at(name), `${JSON.stringify(value, null, 2)}\n`);
const callseal = commandLine(checkout);
const linkIn = (output) => /http:[^\s"]+/.exec(output)[0];
const home = at("home");

async function invite(name, role, store, url) {
  return enrol(linkIn(await callseal(["people", "invite", name], { ...store, role, url })));
}

/** Leaves one thread in each state that the tests carry on from. */
async function leaveThreads(store, options, passkey) {
  const { seal, thread, close } = openApp(folder, store, options);
  const link = async (paused) => (await paused.pending())[0].url;
  for (const way of WAYS[store]) {
    await thread("paused", way).ask(pay(500));
    await thread("parallel", way).ask(pay(501), pay(502));
    await thread("nested", way).ask({ name: "delegate", args: { amount: 503 } });
    const approved = thread("approved", way);
    await approved.ask(pay(504));
    await approve(passkey, await link(approved));
    await thread("finished", way).ask(pay(5));
  }
  await thread("window").ask(topUp(60));
  await thread("marked").ask({ name: "inbox" });
  const rejected = thread("rejected");
  await rejected.ask(pay(505));
  await reject(await link(rejected));
  const granted = thread("granted");
  await granted.ask(save("notes/a"));
  await grant(passkey, await link(granted));
  await granted.wake();
  const signed = thread("signed");
  await signed.ask(pay(506));
  await approve(passkey, await link(signed));
  await signed.wake();
  const pending = (await seal.pending()).map(({ url: _, ...request }) => request);
  writeJson(`${store}-trace.json`, await seal.trace(signed.id));
  await close();
  return pending;
}

async function recordHome() {
  const service = await serve({ home });
  const passkey = await invite("operator", "approver", { home }, service.url);
  await service.close();
  return { passkey, pending: await leaveThreads("sqlite", { home }, passkey) };
}

async function recordSharedService(store) {
  const { url, close } = await serve(store);
  const administrator = await invite("administrator", "administrator", store, url);
  const passkey = await invite("operator", "approver", store, url);
  const json = async (args, more) => JSON.parse(await callseal([...args, "--json"], { ...store, ...more }));
  await json(["agents", "create", "worker"], { out: at("worker-key.json") });
  const { key: apiKey } = await json(["api-keys", "create", "workers"]);
  writeJson("delegation.json", { maxAmountPerAction: 1000 });
  await json(["policies", "add", at("delegation.json")], { name: "small payments" });
  const [policy] = await json(["policies", "list"]);
  await approve(
    administrator,
    linkIn(await callseal(["delegations", "propose", "worker", policy.id], { ...store, url })),
  );
  const service = { url, apiKey, agentKey: at("worker-key.json") };
  const pending = await leaveThreads("postgres", { home, service }, passkey);
  await close();
  const lists = {};
  for (const group of ["people", "api-keys", "agents", "delegations"])
    lists[group] = await json([group, "list"]);
  return { passkey, apiKey, pending, lists };
}

async function recordMcp() {
  writeJson("mcp-tools.json", [{ name: "get", description: "Gets a row.", inputSchema: { type: "object" } }]);
  await (await openMcp(folder)).close();
  await callseal(["mcp", "accept", "--yes"], { cwd: folder, home });
}

async function recordCodingAgent() {
  mkdirSync(at("project"));
  writeFileSync(at("project/policy.yaml"), AGENT_POLICY);
  const model = await deepseekStandIn([
    { calls: [{ name: "calculate", args: { expression: "6 * 7" } }] },
    "It is 42.",
    { calls: [{ name: "execute", args: { command: "echo once >> effects" } }] },
  ]);
  const threadIn = (output) => /thread (\w+)/.exec(output)[1];
  const finished = threadIn(await callseal(["agent", "--message", "Multiply."], codingAgent(folder, model)));
  const waiting = callseal(["agent", "--message", "Write it."], codingAgent(folder, model));
  await linkFrom(waiting);
  waiting.child.kill("SIGINT");
  const paused = threadIn(await waiting.catch(({ stdout }) => stdout));
  model.close();
  return { finished, paused };
}

async function recordLog(name, store) {
  writeFileSync(at(`${name}-log.jsonl`), await callseal(["audit", "show"], store));
  writeFileSync(at(`${name}-keys.json`), await callseal(["audit", "keys"], store));
}

const server = await startPostgres();
try {
  const shared = { database: await server.newDatabase(), key: at("shared-service-key.json") };
  writeFileSync(at("policy.yaml"), POLICY);
  const stored = { sqlite: await recordHome(), postgres: await recordSharedService(shared) };
  await recordMcp();
  stored.codingAgent = await recordCodingAgent();
  await recordLog("sqlite", { home });
  await recordLog("postgres", shared);
  const dump = execFileSync(join(POSTGRES_FOLDER, "pg_dump"), ["--inserts", "--no-owner", shared.database]);
  // Comments and psql's own commands go, so that any client can run the rest.
  writeFileSync(at("postgres.sql"), String(dump).replace(/^(--.*|\\.*|)\n/gm, ""));
  writeJson("stored.json", { at: Date.now(), ...stored });
  pack(folder, fixture);
} finally {
  await server.stop();
  rmSync(folder, { recursive: true, force: true });
}
