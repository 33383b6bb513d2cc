import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { MCPAdapter } from "@langchain/mcp-adapters";
import { connectMcp, listMcpTools } from "callseal/mcp";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { draftTool, policyOf } from "../../dist/internals/policy.js";
import { ask, BARE, CLI, codes, openSeal, replies, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { answer } from "./server.js";

const here = (path) => realpathSync(fileURLToPath(new URL(path, import.meta.url)));
const define = (name, fields) => ({ name, description: name, inputSchema: { type: "object" }, ...fields });
const READ_ALL = { tools: { "*": { risk: "read" } } };

beforeEach(() => void vi.spyOn(console, "warn").mockImplementation(() => {}));
afterEach(() => vi.unstubAllEnvs());

async function serve(onPost) {
  const http = createServer((request, response) =>
    request.method === "POST" ? onPost(request, response) : response.writeHead(405).end(),
  ).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => void http.close());
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

const reply = (response, body) =>
  response.writeHead(body ? 200 : 202, { "content-type": "application/json" }).end(body);

function project(definitions = [], extra = {}) {
  const folder = scratchFolder();
  const [home, lockFile, toolFile] = ["home", "mcp.lock.json", "tools.json"].map((name) =>
    join(folder, name),
  );
  const offer = (tools) => writeFileSync(toolFile, JSON.stringify(tools));
  offer(definitions);
  const server = { command: "node", args: [here("server.js"), "--tools", toolFile], ...extra };
  const accept = (...flags) =>
    spawnSync(process.execPath, [CLI, "mcp", "accept", "--home", home, ...flags], {
      cwd: folder,
      encoding: "utf8",
    });
  async function connect(servers = { db: server }) {
    const connection = await connectMcp({ servers, lockFile, home });
    onTestFinished(connection.close);
    return connection;
  }
  async function pinned(servers) {
    await connect(servers);
    expect(accept("--yes").status).toBe(0);
    return connect(servers);
  }
  const run = ({ tools }, policy, turns, options = { home }) =>
    WAYS_IN.createSecuredAgent({ seal: openSeal(policy, options), tools, turns }).invoke(ask(), thread());
  return { folder, home, lockFile, server, offer, accept, connect, pinned, run };
}

test("the first use gives no tool until a person accepts", async () => {
  const { connect, accept, lockFile } = project([define("get")]);
  expect(accept("--yes").stderr).toContain("Run your agent once");
  expect(await connect()).toMatchObject({ tools: [], withheld: [{ name: "db_get", reason: "new" }] });
  expect(console.warn).toHaveBeenCalledWith(expect.stringContaining("callseal mcp accept"));
  expect(accept()).toMatchObject({ status: 1, stdout: expect.stringContaining("new db_get") });
  expect(existsSync(lockFile)).toBe(false);
});

test.each([
  ["description", "Now\u001b[2J different", '"Now\\u001b[2J different"'],
  ["inputSchema", { type: "object", required: ["key"] }, '{"required":["key"],"type":"object"'],
  ["annotations", { readOnlyHint: true }, '{"readOnlyHint":true}'],
])("a changed %s withholds that tool until it is accepted", async (field, value, shown) => {
  const { pinned, offer, connect, accept, run } = project([define("get"), define("same")]);
  await pinned();
  offer([define("get", { [field]: value }), define("same")]);
  const changed = await connect();
  expect(changed.withheld).toEqual([{ name: "db_get", reason: "changed" }]);
  expect(codes(await run(changed, READ_ALL, [{ name: "db_get" }, { name: "db_same" }]))).toEqual([
    "unknown_tool",
    "ok",
  ]);
  const { stdout } = accept("--yes");
  expect(stdout).toContain(`- ${field}: `);
  expect(stdout).toContain(shown.replace(/^\{/, ""));
  expect((await connect()).tools).toHaveLength(2);
});

test("a lock file may be reformatted, and any other edit is noticed", async () => {
  const { pinned, connect, accept, lockFile } = project([define("get")]);
  await pinned();
  const clean = readFileSync(lockFile, "utf8");
  writeFileSync(lockFile, `\uFEFF\r\n${clean.replaceAll("\n", "\r\n")}\r\n`);
  expect((await connect()).tools).toHaveLength(1);
  for (const [content, cause] of [
    [clean.replace('"version": 1', '"version": 2'), "only version 1"],
    [Buffer.from(`\uFEFF${clean}`, "utf16le"), "utf-8"],
    [clean.replace('"get"', '"other"'), "not what was last accepted"],
  ]) {
    writeFileSync(lockFile, content);
    await expect(connect()).rejects.toThrow(cause);
  }
  expect(accept("--yes").stdout).toContain('+ description: "other"');
  expect((await connect()).withheld).toEqual([{ name: "db_get", reason: "changed" }]);
});

test("annotations grant nothing, and no call runs outside a seal that protects the pins", async () => {
  const { pinned, run } = project([define("get", { annotations: { readOnlyHint: true } })]);
  const mcp = await pinned();
  expect(codes(await run(mcp, { tools: {} }, [{ name: "db_get" }]))).toEqual(["no_policy"]);
  await expect(mcp.tools[0].invoke({})).rejects.toMatchObject({ code: "gate_bypassed" });
  expect(replies(await run(mcp, READ_ALL, [{ name: "db_get" }], {}))[0].text).toContain('same "home"');
});

test("the ceiling binds whatever the policy says", async () => {
  const tools = [define("put"), define("drop", { annotations: { readOnlyHint: false } })];
  const { pinned, run } = project(tools, { maxRisk: "read" });
  const mcp = await pinned();
  expect(mcp.withheld).toEqual([{ name: "db_drop", reason: "risk_ceiling" }]);
  const [reply] = replies(await run(mcp, { tools: { db_put: { risk: "write" } } }, [{ name: "db_put" }]));
  expect(reply).toMatchObject({
    status: "error",
    text: expect.stringMatching(/^\[risk_ceiling\].*server's maxRisk/),
  });
});

test.each(["plain", "sandboxed"])("a %s server inherits only the listed variables", async (kind) => {
  const listed = "it's $HOME\n`x`";
  for (const [name, value] of Object.entries({ LISTED: listed, UNLISTED: "b", USER: "c" }))
    vi.stubEnv(name, value);
  const { pinned, run, server, folder } = project([define("env")], { env: ["LISTED"] });
  if (kind === "sandboxed") server.sandbox = { readOnly: [here("."), here("../../package.json"), folder] };
  const mcp = await pinned();
  const [reply] = replies(
    await run(mcp, { tools: { db_env: { risk: "read", trustedOutput: true } } }, [{ name: "db_env" }]),
  );
  const env = JSON.parse(reply.text);
  expect([env.LISTED, env.UNLISTED, env.USER]).toEqual([listed, undefined, undefined]);
  expect(env.HOME).toBe(kind === "plain" ? undefined : "/tmp");
});

test("names cannot collide, and hooks are refused", async () => {
  const { connect, server } = project([define("get"), define("get")]);
  await expect(connect()).rejects.toThrow(/two tools|collision|duplicate/i);
  await expect(connect({ db_get: server })).rejects.toMatchObject({ code: "invalid_option" });
  await expect(connect({ db: { ...server, beforeToolCall() {} } })).rejects.toThrow("beforeToolCall");
  await expect(connectMcp({ servers: {}, beforeToolCall() {} })).rejects.toThrow("beforeToolCall");
});

test("errors, images and structured content survive, over HTTP", async () => {
  const url = await serve(async (request, response) =>
    reply(response, answer(await json(request), [define("fail"), define("chart")])),
  );
  const { pinned, run } = project();
  const mcp = await pinned({ db: { url } });
  const [failure, chart] = replies(await run(mcp, READ_ALL, [{ name: "db_fail" }, { name: "db_chart" }]));
  expect(failure).toMatchObject({ status: "error", text: expect.stringContaining("No such row.") });
  expect(chart.content).toContainEqual({ type: "image", data: "AAAA", mimeType: "image/png" });
  expect(chart.artifact).toEqual([{ type: "mcp_structured_content", data: { rows: 2 } }]);
});

test.each(["plain", "sandboxed"])(
  "the official filesystem server, %s, with a drafted policy",
  async (kind) => {
    const { folder, pinned, run } = project();
    const workspaceRoot = join(folder, "work");
    mkdirSync(workspaceRoot);
    writeFileSync(join(workspaceRoot, "note.txt"), "Hello.");
    const modules = here("../../node_modules");
    const files = {
      command: "node",
      args: [`${modules}/@modelcontextprotocol/server-filesystem/dist/index.js`, workspaceRoot],
    };
    if (kind === "sandboxed") files.sandbox = { workspaceRoot, readOnly: [modules] };
    const policy = policyOf((await listMcpTools(files, "files")).map(draftTool), workspaceRoot);
    const state = await run(await pinned({ files }), policy, [
      { name: "files_create_directory", args: { path: "made" } },
      { name: "files_read_text_file", args: { path: "note.txt" } },
      { name: "files_read_text_file", args: { path: "../mcp.lock.json" } },
      { name: "files_write_file", args: { path: "note.txt", content: "Gone." } },
    ]);
    expect(codes(state)).toEqual(["ok", "ok", "path_outside_workspace"]);
    expect(replies(state)[1].text).toContain("Hello.");
    expect(existsSync(join(workspaceRoot, "made"))).toBe(true);
    expect(state.__interrupt__).toHaveLength(1);
    expect(readFileSync(join(workspaceRoot, "note.txt"), "utf8")).toBe("Hello.");
  },
);

describe("what a server says beside its results", () => {
  const KEY = "correct horse battery";

  function terminal() {
    const write = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
    write.mockClear();
    onTestFinished(() => write.mockRestore());
    return () => write.mock.calls.map(([text]) => text).join("");
  }

  async function printedBy(script, more) {
    const shown = terminal();
    const args = [
      "-e",
      `(async () => { ${script}; process.stderr.write("The end.") })()`,
      "--",
      "--token=x7Kq92mZp4Lw",
    ];
    await expect(listMcpTools({ command: "node", args, ...more }, "db")).rejects.toThrow("Failed to connect");
    await vi.waitFor(() => expect(shown()).toMatch(/The end|left out/));
    return shown();
  }

  test.each([{}, { sandbox: {} }])("is masked plain text, even if it fails to start: %j", async (more) => {
    vi.stubEnv("PHRASE", KEY);
    vi.stubEnv("PAGES", "first line\nsecond line");
    const shown = await printedBy(
      `const { PHRASE, PAGES } = process.env;
      console.error("\\x1b[2Jcleared\\rover", btoa(PHRASE), process.argv[1].slice(8));
      for (const piece of [PHRASE.slice(0, 9), PHRASE.slice(9) + "\\n", ...PAGES.split(/(?<=\\n)/), " and", "\\n"]) {
        process.stderr.write(piece);
        await new Promise((done) => setTimeout(done, 20));
      }`,
      { env: ["PHRASE", "PAGES"], ...more },
    );
    expect(shown.replace(/<(SECRET|CREDENTIAL):.*?>/g, "*")).toContain(
      "[db] <U+001B>[2Jcleared<U+000D>over * *\n[db] *\n[db] * and\n[db] The end.\n",
    );
  });

  test.each([
    ["one line", '"x".repeat(3e6)', 2200],
    ["many lines", '"x\\n".repeat(1e5)', 7200],
  ])("is bounded: %s", async (_, text, most) => {
    expect((await printedBy(`console.error(${text})`)).length).toBeLessThan(most);
  });

  test("holds no secret that a call gave it", async () => {
    const shown = terminal();
    const { pinned, home } = project([
      define("log", { inputSchema: { type: "object", properties: { text: {} } } }),
    ]);
    const { tools } = await pinned();
    const db_log = { risk: "read", secrets: { KEY: ["text"] } };
    const seal = openSeal({ tools: { db_log } }, { home, secrets: { KEY } });
    const turns = [{ name: "db_log", args: { text: seal.handle("KEY") } }];
    await WAYS_IN.createSecuredAgent({ seal, tools, turns }).invoke(ask(), thread());
    await vi.waitFor(() => expect(shown()).toMatch(/^\[db\] Got <SECRET:[^ ]*\n$/));
  });

  test("is masked plain text in the error of a failed connection", async () => {
    const url = await serve(({ headers }, response) =>
      response.writeHead(400).end(`\u001b[2JBad: ${headers["x-key"]}`),
    );
    const error = await listMcpTools({ url, headers: { "x-key": KEY } }).catch((thrown) => thrown);
    expect(error.message).toContain("<U+001B>[2JBad: <SECRET:");
    expect(error.cause).toBeUndefined();
  });
});

test("results that need no rewording are the adapter's own, also after notifications", async () => {
  const names = ["notify", "mute", "fail"];
  const { pinned, run, server } = project(names.map((name) => define(name)));
  const turns = names.map((name) => ({ name: `db_${name}` }));
  const adapter = new MCPAdapter({ servers: { db: server } });
  onTestFinished(() => adapter.close());
  const bare = await BARE.middleware({ tools: await adapter.listTools(), turns }).invoke(ask(), thread());
  const seen = (state) =>
    replies(state).map(({ content, artifact, status }) => ({ content, artifact, status }));
  expect(seen(await run(await pinned(), READ_ALL, turns))).toEqual(seen(bare));
});

test.each([
  ["hang", ["outcome_unknown", "ok"]],
  ["unknown", ["tool_error", "ok"]],
  ["crash", ["outcome_unknown", "ok"]],
])("a side effect that ends in %s, and the call after it", async (name, expected) => {
  const { pinned, run } = project([define(name), define("get")]);
  const tools = {
    "*": { risk: "write", timeoutMs: name === "hang" ? 200 : 30_000 },
    db_get: { risk: "read" },
  };
  const state = await run(await pinned(), { tools }, [{ name: `db_${name}` }, { name: "db_get" }]);
  expect(codes(state)).toEqual(expected);
});

test.each([
  ["a dropped connection", (response) => response.destroy(), "outcome_unknown"],
  ["a gateway's timeout", (response) => response.writeHead(504).end(), "outcome_unknown"],
  ["a refusal", (response) => response.writeHead(403).end(), "tool_error"],
])("a side effect over HTTP that meets %s is sent once, and the next call works", async (_, fail, code) => {
  const sent = [];
  const url = await serve(async (request, response) => {
    const message = await json(request);
    if (message.method === "tools/call") sent.push(message.params.name);
    if (message.params?.name === "put") return fail(response);
    reply(response, answer(message, [define("put"), define("get")]));
  });
  const { pinned, run } = project();
  const tools = { db_put: { risk: "write" }, db_get: { risk: "read" } };
  const state = await run(await pinned({ db: { url } }), { tools }, [{ name: "db_put" }, { name: "db_get" }]);
  expect([codes(state), sent]).toEqual([
    [code, "ok"],
    ["put", "get"],
  ]);
});
