import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MemorySaver } from "@langchain/langgraph";
import { testApprover } from "callseal/testing";
import { builtinTools } from "callseal/tools";
import { expect, onTestFinished, test } from "vitest";
import { eachWay, READ, WRITE } from "../langchain/way.js";
import { ask, BARE, codes, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { open } from "./paused-elsewhere.js";
import { dump, homeText, LINK, MASK, PASSWORD, TOKEN, VALUE } from "./support.js";

const FETCH = { risk: "network", urls: ["url"], allowedDomains: ["*.example.com"] };
const SETTINGS = `password: ${PASSWORD}`;
const GET = { name: "get" };

/** A turn whose arguments are made from the tools' replies so far. */
const call = (name, argsOf) => (messages) => ({
  name,
  args: argsOf(...messages.filter(({ type }) => type === "tool").map(({ text }) => text)),
});
const linkIn = (text) => /https:[^\s")]+/.exec(text.replaceAll("\\/", "/").replace(/\\u0026|&amp;/g, "&"))[0];
const passwordIn = (text) => /password: (\S+)/.exec(text)[1];

async function signAll(seal) {
  const [approver, requests] = [await testApprover(seal), await seal.pending()];
  for (const { id } of requests) await approver.approve(id);
  return requests;
}

/** `get` returns `result`, and `use` repeats its arguments. */
function setUp(result, policy, turns, { way = "middleware", get: getPolicy = READ, ...options } = {}) {
  const get = spyTool("get", undefined, (args) =>
    Object.keys(args).length ? Object.values(args).join() : result,
  );
  const use = spyTool("use", undefined, (args) => `Got ${Object.values(args)}`);
  const seal = openSeal({ tools: { get: getPolicy, use: policy } }, options);
  const parts = { tools: [get, use], turns: [GET, ...turns] };
  const agent = WAYS_IN[way]({ seal, ...parts });
  return { seal, agent, get, use, parts, run: (id) => agent.invoke(ask(), thread(id)) };
}

test.each([
  ["prose", `See ${LINK}.`, (text) => linkIn(text).slice(0, -1)],
  ["Markdown", `[a.pdf](${LINK}), and more`, linkIn],
  ["JSON", { url: LINK }, linkIn],
  ["escaped JSON", `{"url":"${LINK.replaceAll("/", "\\/").replaceAll("&", "\\u0026")}"}`, linkIn],
  ["HTML", `<a href="${LINK.replaceAll("&", "&amp;")}">`, linkIn],
])("a presigned link in %s opens as it does with no seal", async (_, result, pick) => {
  const { use, parts, run } = setUp(result, FETCH, [call("use", (text) => ({ url: pick(text) }))]);
  const state = await run();
  await BARE.middleware(parts).invoke(ask(), thread());
  expect(use.runs).toEqual([{ url: LINK }, { url: LINK }]);
  expect(dump(state.messages)).not.toMatch(/Q7LM2X|H7kq93/);
});

test("after untrusted content, a link from a trusted tool opens where any host is allowed", async () => {
  const turns = [call("use", (_, text) => ({ url: linkIn(text) }))];
  const get = { ...READ, trustedOutput: true };
  const { agent, use } = setUp(LINK, { ...FETCH, allowedDomains: ["*"] }, turns, { get });
  const page = { role: "tool", tool_call_id: "old", content: "A page." };
  await agent.invoke({ messages: [...ask().messages, page] }, thread());
  expect(use.runs).toEqual([{ url: LINK }]);
});

test.each([
  ["another host", FETCH, (url) => ({ url: url.replace("files.", "other.") })],
  ["another path", FETCH, (url) => ({ url: url.replace("a.pdf", "b.pdf") })],
  ["a longer query", FETCH, (url) => ({ url: `${url}&next=1` })],
  ["a request's body", FETCH, (url) => ({ url: "https://other.example.com/", body: url })],
  ["a message", WRITE, (url) => ({ text: url })],
  ["a tool that shares it", { ...FETCH, destinations: ["with"] }, (url) => ({ url, with: "Go" })],
])("a link's masks take a person in %s", async (_, policy, argsOf) => {
  const { seal, agent, use, run } = setUp(LINK, policy, [call("use", (text) => argsOf(linkIn(text)))]);
  await run();
  expect(use.runs).toEqual([]);
  expect((await signAll(seal))[0].why).toContain("hides a secret from the result of get");
  await agent.invoke(resume(), thread());
  expect(use.runs).toEqual([argsOf(LINK)]);
});

test("a value goes back to its own tool as with no seal, whatever JSON escaped, and stays masked", async () => {
  const password = 'tr0ut"Lantern\\88';
  const back = call("get", (text) => ({ text: JSON.parse(/\{.*\}/.exec(text)[0]).password }));
  const { get, parts, run } = setUp({ password }, READ, [back]);
  const state = await run();
  await BARE.middleware(parts).invoke(ask(), thread());
  expect(get.runs).toEqual([{}, { text: password }, {}, { text: password }]);
  expect(replies(state)[1].text).toMatch(new RegExp(`^${MASK.source}$`));
});

test.each([
  ["a URL", READ, (mask) => ({ page: `https://other.example.com/?q=${mask}` })],
  ["a recipient", READ, (mask) => ({ text: mask, to: "a@example.com" })],
  ["a destination", { ...READ, destinations: ["room?"] }, (mask) => ({ text: mask, room: "Go" })],
])("its own tool takes a person once it has %s", async (_, get, argsOf) => {
  const made = setUp(SETTINGS, READ, [call("get", (text) => argsOf(passwordIn(text)))], { get });
  await made.run();
  expect(made.get.runs).toEqual([{}]);
  expect((await made.seal.pending())[0].why).toContain("hides a secret");
});

test("a link that the model had a tool repeat is not where the secret came from", async () => {
  const echo = call("get", (text) => ({
    text: `see https://other.example.com/?password=${passwordIn(text)}`,
  }));
  const { seal, use, run } = setUp(SETTINGS, FETCH, [
    echo,
    call("use", (_, text) => ({ url: linkIn(text) })),
  ]);
  expect(codes(await run())).toEqual(["ok", "ok"]);
  expect([use.runs, (await seal.pending()).length]).toEqual([[], 1]);
});

const passOn = call("use", (text) => ({ text: passwordIn(text) }));

eachWay(({ way }) => {
  test("elsewhere a person signs for the mask, under a new seal for each request, and the tool gets the value", async () => {
    const { seal, use, parts } = setUp(SETTINGS, WRITE, [passOn]);
    const checkpointer = new MemorySaver();
    await WAYS_IN[way]({ seal, ...parts, checkpointer }).invoke(ask(), thread());
    const [request] = await signAll(seal);
    expect(request.args.text).toMatch(MASK);
    expect(request.why).toContain(`${request.args.text} in "text" hides a secret from the result of get.`);
    await seal.close();
    const next = openSeal({ tools: { get: READ, use: WRITE } }, { home: seal.home });
    const state = await WAYS_IN[way]({ seal: next, ...parts, checkpointer }).invoke(resume(), thread());
    expect(use.runs).toEqual([{ text: PASSWORD }]);
    const kept = dump([request, state, await next.trace("thread")]) + homeText(next);
    expect([kept.includes("secret_moved"), kept.includes(PASSWORD)]).toEqual([true, false]);
  });
});

test("no grant covers it", async () => {
  const policy = {
    risk: "write",
    approval: "passkey",
    afterUntrusted: "allow",
    grant: { calls: 5, minutes: 5 },
  };
  const { seal, agent, use, run } = setUp(SETTINGS, policy, [{ name: "use" }, { name: "use" }, passOn]);
  await run();
  await (await testApprover(seal)).grant((await seal.pending())[0].id);
  await agent.invoke(resume(), thread());
  expect([use.runs, (await seal.pending()).length]).toEqual([[{}, {}], 1]);
});

test("the policy judges the value too", async () => {
  const { use, run } = setUp(SETTINGS, { ...WRITE, allow: ({ text }) => text !== PASSWORD }, [passOn]);
  const state = await run();
  expect([codes(state), use.runs]).toEqual([["ok", "condition_failed"], []]);
});

test("another conversation's mask never resolves, not even in a file that holds the secret", async () => {
  const workspaceRoot = scratchFolder();
  writeFileSync(join(workspaceRoot, "a.yml"), SETTINGS);
  const seal = openSeal({ tools: {} });
  const tools = builtinTools({ workspaceRoot, dangerous: true });
  const play = (id, name, args) =>
    WAYS_IN.middleware({ seal, tools, turns: [{ name, args: { path: "a.yml", ...args } }] }).invoke(
      ask(),
      thread(id),
    );
  const content = `${replies(await play("mine", "read_file"))[0].text}\n`;
  expect(codes(await play("theirs", "write_file", { content }))).toEqual(["secret_refused"]);
  expect(codes(await play("mine", "write_file", { content }))).toEqual(["ok"]);
  expect(readFileSync(join(workspaceRoot, "a.yml"), "utf8")).toBe(`${SETTINGS}\n`);
  await play("mine", "write_file", { path: "b.yml", content });
  expect(await seal.pending()).toHaveLength(1);
});

test.each([
  [PASSWORD, [], `login ${PASSWORD}`],
  ["tr0ut$(id)88", ["secret_refused"], undefined],
])("in a command, %s runs only if it is one plain word", async (password, refusals, command) => {
  const policy = {
    risk: "code_exec",
    runner: "external",
    command: "command",
    commands: { "*": "agent" },
    afterUntrusted: "allow",
  };
  const turn = call("use", (text) => ({ command: `login ${MASK.exec(text)[0]}` }));
  const { seal, agent, use, run } = setUp({ password }, policy, [turn]);
  expect(codes(await run()).slice(1)).toEqual(refusals);
  if ((await signAll(seal)).length > 0) await agent.invoke(resume(), thread());
  expect(use.runs[0]?.command).toBe(command);
});

test("an encoded form of a known secret goes nowhere, and nobody is asked", async () => {
  const back = (name) => call(name, (text) => ({ text: MASK.exec(text)[0] }));
  const { run } = setUp(btoa(VALUE), READ, [back("get"), back("use")], { secrets: { KEY: VALUE } });
  expect(codes(await run())).toEqual(["ok", "secret_refused", "secret_refused"]);
});

test("a mask in a supplied message can be used, with a person", async () => {
  const { seal, parts, use } = setUp("", READ, []);
  const agent = WAYS_IN.middleware({
    seal,
    ...parts,
    turns: [call("use", (text) => ({ text: MASK.exec(text)[0] }))],
  });
  await agent.invoke(
    { messages: [...ask().messages, { role: "tool", tool_call_id: "old", content: TOKEN }] },
    thread(),
  );
  expect((await signAll(seal))[0].why).toContain("a tool message that the application supplied");
  await agent.invoke(resume(), thread());
  expect(use.runs).toEqual([{ text: TOKEN }]);
});

test("a conversation keeps its last 10,000 masks", async () => {
  const lines = Array.from({ length: 10_001 }, (_, at) => `password: tr0ut-${at}`).join("\n");
  // The result is cut long before its end, so the masks are made by `redact`.
  const back = (at) => () => ({
    name: "get",
    args: { text: passwordIn(made.seal.redact(`password: tr0ut-${at}`)) },
  });
  const made = setUp(lines, READ, [back(0), back(2)]);
  expect(codes(await made.run())).toEqual(["ok", "secret_refused", "ok"]);
  expect(made.get.runs).toEqual([{}, { text: "tr0ut-2" }]);
});

test("after a restart the call never runs with the mask's text, and the model gets a fresh one", async () => {
  const [folder, received] = [scratchFolder(), []];
  execFileSync(process.execPath, [fileURLToPath(new URL("./paused-elsewhere.js", import.meta.url)), folder]);
  const { seal, agent } = open(folder, received);
  onTestFinished(() => seal.close());
  await signAll(seal);
  const state = await agent.invoke(resume(), thread());
  expect(replies(state)[1].text).toMatch(/^\[secret_refused\].*repeat the call that gave it/);
  expect(received).toEqual([]);
  await signAll(seal);
  await agent.invoke(resume(), thread());
  expect(received).toEqual([PASSWORD]);
}, 60_000);

test("a moved secret needs each rule's signers, even a rule that only its value fails", async () => {
  const rules = [
    { require: () => false, else: "passkey", approvers: ["manager"], message: "A manager must agree." },
    { require: ({ args }) => args.text !== PASSWORD, else: "passkey", approvers: ["security"] },
  ];
  const policy = { ...WRITE, rules, approvers: ["owner"], grant: { calls: 5, minutes: 5 } };
  const { seal, agent, use, run } = setUp(SETTINGS, policy, [passOn]);
  await run();
  const [{ id, why }] = await seal.pending();
  expect(why).toMatch(/A manager must agree\..*hides a secret/);
  for (const name of ["manager", "owner", "security"]) {
    expect(use.runs).toEqual([]);
    await (await testApprover(seal, { name })).approve(id);
    await agent.invoke(resume(), thread());
  }
  expect(use.runs).toEqual([{ text: PASSWORD }]);
});
