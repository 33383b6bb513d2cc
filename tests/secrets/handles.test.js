import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { act, eachWay, PASSKEY } from "../langchain/way.js";
import {
  ask,
  auditLog,
  codes,
  openSeal,
  replies,
  resume,
  spyTool,
  thread,
  WAYS_IN,
} from "../support/agents.js";
import { dump, homeText, VALUE } from "./support.js";

const secrets = { KEY: { value: VALUE, hosts: ["api.example.com"] }, LOOSE: "loose-value" };
const [KEY, LOOSE] = Object.keys(secrets).map(createSeal({ secrets }).handle);
const url = "https://api.example.com/v1";
const bound = { KEY: ["url", "headers.authorization"], LOOSE: ["note"] };
const WEB = { risk: "network", urls: ["url", "mirror?"], allowedDomains: ["*.example.com"], secrets: bound };

async function call(policy, args, way = "middleware") {
  const seal = openSeal({ workspaceRoot: ".", tools: { act: policy } }, { secrets });
  const tool = spyTool("act", undefined, (given) => given);
  const agent = WAYS_IN[way]({ seal, tools: [tool], turns: act(args) });
  return { seal, agent, runs: tool.runs, state: await agent.invoke(ask(), thread()) };
}

eachWay(({ way }) => {
  test("the person signs a handle, and only the tool gets the value", async () => {
    const args = { url, headers: { authorization: `Bearer ${KEY}` } };
    const { seal, agent, runs } = await call({ ...WEB, ...PASSKEY }, args, way);
    const [request] = await seal.pending();
    expect(request.args).toEqual(args);
    await (await testApprover(seal)).approve(request.id);
    const state = await agent.invoke(resume(), thread());
    expect(runs).toEqual([{ url, headers: { authorization: `Bearer ${VALUE}` } }]);
    expect(replies(state)[0].content).toContain(KEY);
    expect((dump(state) + homeText(seal)).includes("kettle")).toBe(false);
  });
});

test("a value in a URL is escaped, and masked when it comes back", async () => {
  const { runs, state } = await call(WEB, { url: `${url}?key=${KEY}&page=2` });
  expect([...new URL(runs[0].url).searchParams]).toEqual([
    ["key", VALUE],
    ["page", "2"],
  ]);
  expect(dump(state)).not.toContain("kettle");
});

const headers = { authorization: KEY };
test.each([
  ["another tool", {}, { note: KEY }],
  ["another argument", WEB, { url, headers: { referer: KEY } }],
  ["an argument's name", WEB, { url, headers: { [KEY]: "1" } }],
  ["another host", WEB, { url: "https://other.example.com", headers }],
  ["a second URL", WEB, { url, mirror: "https://other.example.com", headers }],
  ["plain HTTP", WEB, { url: "http://api.example.com", headers }],
  ["a URL that the policy does not name", { secrets: bound }, { url: "https://other.example.com", headers }],
  ...["other.example/x", "ftp://other.example/x", url].map((to) => [
    `a tool with no urls, beside ${to},`,
    { secrets: bound },
    { url: to, headers },
  ]),
  ["a call with no URL", { secrets: bound }, { headers }],
  ["any host, for a secret that has none", WEB, { url, note: LOOSE }],
  ["a path", { paths: ["note"], secrets: bound }, { note: LOOSE }],
  ["a command", { command: "note", secrets: bound }, { note: `echo '${LOOSE}'` }],
  ["its place, if miscopied", { secrets: bound }, { note: LOOSE.replace(/.>$/, ">") }],
])("a handle in %s is refused before anyone is asked", async (_place, policy, args) => {
  const { seal, state, runs } = await call({ ...policy, ...PASSKEY }, args);
  expect([codes(state), runs, await seal.pending()]).toEqual([["secret_refused"], [], []]);
});

test.each([
  ["as it is", VALUE],
  ["URL-encoded", encodeURIComponent(VALUE)],
  ["in base64", btoa(`user:${VALUE}`)],
])("a known value %s is refused and not recorded", async (_form, note) => {
  const { seal, state, runs } = await call({ ...PASSKEY, secrets: { KEY: ["note"] } }, { note });
  expect([codes(state), runs]).toEqual([["secret_in_arguments"], []]);
  expect(JSON.stringify(await auditLog(seal))).not.toContain("argsHash");
  expect(homeText(seal).includes(note)).toBe(false);
});

test("the model is told its handles in the same words each time, and never sees a pasted value", async () => {
  const requests = [];
  const look = (messages) => {
    requests.push(messages);
    return "Done.";
  };
  for (const systemPrompt of ["Be brief.", "Be brief.", undefined]) {
    const seal = openSeal(undefined, { secrets });
    const agent = WAYS_IN.middleware({ seal, tools: [], turns: [look], systemPrompt });
    expect((await agent.invoke(ask(`Use ${VALUE}`), thread())).messages[0].content).toBe(`Use ${VALUE}`);
  }
  const [first, second, bare] = requests.map(([system]) => system.text);
  expect(first).toBe(second);
  expect(first).toMatch(/^Be brief\./);
  for (const text of [first, bare]) expect(text).toContain(`${KEY} (for api.example.com)`);
  expect(requests[0][1].content).toBe(`Use ${KEY}`);
  expect(dump(requests)).not.toContain("kettle");
});

test("a handle does not depend on the value", () => {
  expect(createSeal({ secrets: { KEY: "another value" } }).handle("KEY")).toBe(KEY);
  expect(KEY).toMatch(/^<SECRET:KEY:[\da-f]{32}>$/);
  expect(() => createSeal({ secrets }).handle("key")).toThrow("It has: KEY, LOOSE.");
});

test.each([
  [{ KEY: undefined }, "has no value"],
  [{ KEY: "abc" }, "6 to"],
  [{ [VALUE]: "KEY" }, "name is"],
  [{ KEY: { value: VALUE, host: "a.example" } }, "only value and hosts"],
  [{ KEY: { value: VALUE, hosts: ["*"] } }, "needs hosts"],
  [{ KEY: { value: VALUE, hosts: "a.example" } }, "needs hosts"],
])("a bad secret is named, and not quoted (%#)", (given, complaint) => {
  expect(() => createSeal({ secrets: given })).toThrow(complaint);
  expect(() => createSeal({ secrets: given })).not.toThrow(VALUE);
});
