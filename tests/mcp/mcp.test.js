import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { connectMcp, listMcpTools } from "callseal/mcp";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { draftPolicy } from "../../dist/policy/draft.js";
import { ask, CLI, codes, openSeal, replies, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { answer } from "./server.js";

const here = (path) => realpathSync(fileURLToPath(new URL(path, import.meta.url)));
const define = (name, fields) => ({ name, description: name, inputSchema: { type: "object" }, ...fields });
const READ_ALL = { tools: { "*": { risk: "read" } } };

beforeEach(() => void vi.spyOn(console, "warn").mockImplementation(() => {}));
afterEach(() => vi.unstubAllEnvs());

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
  const http = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const body = answer(await json(request), [define("fail"), define("chart")]);
    response.writeHead(body ? 200 : 202, { "content-type": "application/json" }).end(body);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => void http.close());
  const { pinned, run } = project();
  const mcp = await pinned({ db: { url: `http://127.0.0.1:${http.address().port}/mcp` } });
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
    const policy = { ...draftPolicy(await listMcpTools(files, "files")), workspaceRoot };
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
