import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { createService } from "callseal/service";
import { expect, onTestFinished, test, vi } from "vitest";
import { openCore, SoftwarePasskey, serviceApp } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { freePort } from "../support/postgres-server.js";
import { askPerson } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";
import { agentAt, replica, service } from "./support.js";

const SITE = "https://example.com/seal";

function mounted(options) {
  const mount = createService({ url: SITE, home: scratchFolder(), ...options });
  onTestFinished(mount.close);
  const get = (path, init, caller) => mount.fetch(new Request(SITE + path, init), caller);
  return { ...mount, get };
}

describeOnEachStore("callseal serve", (newStore) => {
  test("prints a link for the first administrator until one enrols, and keeps it out of the log", async () => {
    const store = await newStore();
    const tokenOf = ({ output }) => vi.waitUntil(() => /enroll\/(\w+)/.exec(output.stderr)?.[1]);
    const earlier = await tokenOf(await replica(store));
    const server = await replica(store);
    const [{ url, output }, token] = [server, await tokenOf(server)];
    expect((await fetch(`${url}/api/invitations/${earlier}`)).status).toBe(404);
    const { options } = await (await fetch(`${url}/api/invitations/${token}`)).json();
    const body = JSON.stringify(new SoftwarePasskey().register(options, url));
    const enrolled = await fetch(`${url}/api/invitations/${token}`, {
      method: "POST",
      headers: { origin: url },
      body,
    });
    expect(await enrolled.json()).toEqual({ name: "administrator" });
    await fetch(`${url}/no/such/${token}`);
    const metrics = await (await fetch(`${url}/metrics`)).text();
    expect(metrics).toContain('_count{method="POST",route="/api/invitations/:token",status="200"} 1\n');
    expect(await server.stop()).toBe(0);
    expect(output.stdout + metrics).not.toContain(token);
    expect(output.stdout.trim().split("\n").map(JSON.parse)).toContainEqual(
      expect.objectContaining({ event: "request", route: "/api/invitations/:token", status: 404 }),
    );
    const later = await replica(store);
    await later.stop();
    expect(later.output.stderr).toBe("");
  });

  test("answers a long poll when it is told to stop", async () => {
    const store = await newStore();
    const [credentials, server] = [await service(store), await replica(store)];
    const agent = await agentAt(server, credentials, { deadlineMs: 1000 });
    const giveUp = new AbortController();
    const waiting = agent.settled(await askPerson(agent, "task"), giveUp.signal).catch(() => {});
    await vi.waitUntil(async () =>
      (await (await fetch(`${server.url}/metrics`)).text()).includes("in_flight 2"),
    );
    expect(await server.stop()).toBe(0);
    expect(server.output.stdout).toContain('"route":"/v1/wait","status":503');
    giveUp.abort();
    await waiting;
  });
});

test("serve exits with the cause when it cannot start", async () => {
  await expect(replica({ database: "mysql://x" })).rejects.toThrow("postgres://");
  await expect(replica({ database: "postgres://localhost", home: scratchFolder() })).rejects.toThrow(
    "--home",
  );
});

test("serve announces a request to its webhook", async () => {
  const receiver = createServer().listen(0, "127.0.0.1");
  await once(receiver, "listening");
  onTestFinished(() => void receiver.close().closeAllConnections());
  const flags = { home: scratchFolder(), webhook: `http://127.0.0.1:${receiver.address().port}` };
  await expect(replica(flags)).rejects.toThrow("CALLSEAL_WEBHOOK_SECRET");
  vi.stubEnv("CALLSEAL_WEBHOOK_SECRET", `whsec_${"A".repeat(44)}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const [credentials, server] = [await service({ home: flags.home }), await replica(flags)];
  const delivered = once(receiver, "request");
  const id = await askPerson(await agentAt(server, credentials), "task");
  expect((await json((await delivered)[0])).data.url).toBe(`${server.url}/approve/${id}`);
});

test("answers a load balancer's probe that names no host", async () => {
  const { port } = new URL((await replica({ home: scratchFolder() })).url);
  const socket = connect(port, "127.0.0.1");
  socket.write("GET /healthz HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200 /);
});

test("is alive but not ready without its store, and after closing", async () => {
  const log = vi.fn();
  const database = `postgres://me:hunter2@127.0.0.1:${await freePort()}/none`;
  const down = mounted({ database, key: join(scratchFolder(), "key.json"), log });
  const statuses = ({ get }) =>
    Promise.all(["/healthz", "/readyz", "/v1/site"].map(async (path) => (await get(path)).status));
  expect(await statuses(down)).toEqual([200, 503, 503]);
  expect(JSON.stringify(log.mock.calls)).toContain("ECONNREFUSED");
  expect(JSON.stringify(log.mock.calls)).not.toContain("hunter2");
  const up = mounted();
  expect(await statuses(up)).toEqual([200, 200, 200]);
  await up.close();
  expect(await statuses(up)).toEqual([200, 503, 503]);
});

test("limits each caller's rate, but not the probes", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { get } = mounted({ requestsPerSecond: 1 });
  const from = (address, headers) => get("/v1/site", { headers }, { address });
  expect((await from("a")).status).toBe(200);
  const refused = await from("a");
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
  expect(await refused.json()).toMatchObject({ code: "rate_limited" });
  expect((await from("a", { authorization: "Bearer made-up" })).status).toBe(429);
  for (const other of [from("b"), get("/readyz", {}, { address: "a" })]) {
    expect((await other).status).toBe(200);
  }
  vi.advanceTimersByTime(1000);
  expect((await from("a")).status).toBe(200);
});

test("an accepted API key has a rate limit of its own, however its header is spelled", async () => {
  const home = scratchFolder();
  const { apiKey } = await service({ home });
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { get } = mounted({ home, requestsPerSecond: 3 });
  const statuses = [];
  const headers = [
    "Bearer KEY",
    "Bearer 1",
    "Bearer 2",
    "Bearer 3",
    "bearer KEY",
    "Bearer  KEY",
    "BEARER KEY",
  ];
  for (const header of headers) {
    const authorization = header.replace("KEY", apiKey);
    statuses.push((await get("/agent/list", { headers: { authorization } }, { address: "a" })).status);
  }
  expect(statuses).toEqual([200, 401, 401, 429, 200, 200, 429]);
});

test("refuses a body past the limit", async () => {
  const { url, apiKey } = await service({ maxBodyBytes: 1024 });
  const headers = { authorization: `Bearer ${apiKey}` };
  const reply = await fetch(`${url}/v1/verify`, { method: "POST", headers, body: "x".repeat(1025) });
  expect([reply.status, (await reply.json()).code]).toEqual([413, "too_large"]);
});

test.each([
  [{ url: undefined }, '"url"'],
  [{ url: "http://example.com" }, "https://"],
  [{ url: "https://127.0.0.1" }, "host name"],
  [{ url: "https://me:pw@example.com" }, "plain path"],
  [{ appOrigins: ["example.com"] }, '"appOrigins.0"'],
  [{ retentionDays: 0 }, '"retentionDays"'],
  [{ database: "" }, "blank"],
  [{ databse: "postgres://localhost" }, "databse"],
])("createService refuses %j", (options, words) => {
  expect(() => createService({ url: SITE, ...options })).toThrow(words);
});

test("the OpenAPI document describes every route, and no other", async () => {
  const { paths, servers } = await (await mounted().get("/openapi.json")).json();
  const core = await openCore({ home: scratchFolder() });
  onTestFinished(core.close);
  const site = { core, url: SITE, origin: "https://example.com", appOrigins: [], maxBodyBytes: 1 };
  const routes = serviceApp({ base: "/", metrics: { observe() {} } }, site, 1)
    .routes.filter(({ method, path }) => method !== "ALL" && !path.includes("*"))
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)(\{.*?\})?/g, "{$1}")}`);
  const described = Object.entries(paths).flatMap(([path, item]) =>
    Object.keys(item)
      .filter((key) => key !== "parameters")
      .map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(described.sort()).toEqual([...new Set(routes)].sort());
  expect(servers).toEqual([{ url: SITE }]);
});

test("the OpenAPI document marks no field as one that a client must not send", async () => {
  expect((await (await mounted().get("/openapi.json")).text()).includes('"readOnly"')).toBe(false);
});
