import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { bank, pay, SIGNED } from "../gate/bank.js";
import { codes } from "../support/agents.js";
import { behindProxy, openService } from "../support/service.js";

const OVERLAPPING = { ...SIGNED, parallelSafe: true };
const isBatch = (path) => path.endsWith("/batch");
const payments = (count) => [Array.from({ length: count }, (_, index) => pay(index + 1))];

/** One turn of parallel payments through a proxy, which gives `meddle` each batch. */
async function payAtOnce({ meddle = ({ forward }) => forward(), rule = OVERLAPPING, ...options } = {}) {
  const paths = [];
  const service = await behindProxy(await openService(), (request) => {
    paths.push(request.path);
    return isBatch(request.path) ? meddle(request) : request.forward();
  });
  const { start, runs } = bank(rule, { way: "toolNode", turns: payments(20), service, ...options });
  return { codes: codes(await start()), runs, paths, start };
}

test("calls that run together share requests, and each runs once", async () => {
  const { codes, runs, paths } = await payAtOnce();
  expect(codes).toEqual(Array(20).fill("ok"));
  expect(new Set(runs.map(({ amount }) => amount)).size).toBe(runs.length);
  expect(paths).toEqual(
    expect.arrayContaining(["/v1/challenge/batch", "/v1/verify/batch", "/v1/finish/batch"]),
  );
  expect(paths.filter((path) => path.startsWith("/v1/verify")).length).toBeLessThan(10);
});

test("a limit holds within a batch", async () => {
  const { runs } = await payAtOnce({ rule: { ...OVERLAPPING, limits: [{ calls: 3, per: "1h" }] } });
  expect(runs).toHaveLength(3);
});

// A proxy may answer a path that it does not list with its home page, a sign-in, "no backend", or by hanging up.
test.each([200, 302, 400, 403, 404, 413, 503, "no reply"])(
  "when batches get %s, each request goes by itself",
  async (status) => {
    const meddle = async () => (status === "no reply" ? undefined : { status, json: {} });
    const { codes, runs } = await payAtOnce({ meddle });
    expect(codes).toEqual(Array(20).fill("ok"));
    expect(runs).toHaveLength(20);
  },
);

test("a batch that uses up the deadline leaves its requests no second one", async () => {
  const meddle = async () => ({ status: 200, stall: true });
  const { codes, runs } = await payAtOnce({ meddle, turns: payments(2) });
  expect(codes).toEqual(["gate_unavailable", "gate_unavailable"]);
  expect(runs).toEqual([]);
});

test("a service with no batches is not asked for them again", async () => {
  const { paths, start } = await payAtOnce({ meddle: async () => ({ status: 404, json: {} }) });
  paths.length = 0;
  await start("another");
  expect(paths.filter((path) => isBatch(path))).toEqual([]);
});

test.each([
  ["is lost", () => undefined],
  ["leaves one out", ({ json }) => ({ status: 200, json: { replies: json.replies.with(0, null) } })],
])("when a batch's reply %s, each call still runs once", async (_, spoil) => {
  const spoiled = new Set();
  async function meddle({ path, forward }) {
    const reply = await forward();
    if (spoiled.has(path)) return reply;
    spoiled.add(path);
    return spoil(reply);
  }
  const { codes, runs } = await payAtOnce({ meddle });
  expect(codes).toEqual(Array(20).fill("ok"));
  expect(runs).toHaveLength(20);
});

test("a receipt in a batch counts only for its own call", async () => {
  async function meddle({ path, forward }) {
    const { status, json } = await forward();
    return { status, json: path === "/v1/verify/batch" ? { replies: json.replies.toReversed() } : json };
  }
  const { runs, paths } = await payAtOnce({ meddle, turns: payments(2) });
  expect(paths).toContain("/v1/verify/batch");
  expect(runs).toEqual([]);
});

test("long arguments go by themselves", async () => {
  const note = (letter) => ({ name: "pay", args: { note: letter.repeat(20_000) } });
  const schema = z.object({ note: z.string() });
  const { codes, paths } = await payAtOnce({ schema, turns: [[note("a"), note("b")]] });
  expect(codes).toEqual(["ok", "ok"]);
  expect(paths).not.toContain("/v1/verify/batch");
});

test("a batch counts against the rate limit as the requests in it", async () => {
  const statuses = [];
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const service = await behindProxy(await openService({ requestsPerSecond: 10 }), async (request) => {
    const reply = await request.forward();
    if (statuses.length > 0 || isBatch(request.path)) statuses.push(reply.status);
    // The clock stands still, so a request that was tried again would never be let in.
    return reply.status === 429 ? { status: 403, json: {} } : reply;
  });
  const { start } = bank({ risk: "read" }, { way: "toolNode", turns: payments(16), service });
  await start();
  expect(statuses.slice(0, 2)).toEqual([200, 429]);
});

/** The statuses of `count` copies of a request. The service has all of their headers before any has a body. */
async function sendTogether(url, { path, headers, body }, count) {
  const options = { method: "POST", headers: { ...headers, expect: "100-continue" }, agent: false };
  const requests = Array.from({ length: count }, () => httpRequest(url + path, options));
  await Promise.all(requests.map((each) => once(each, "continue")));
  const replies = await Promise.all(requests.map((each) => once(each.end(JSON.stringify(body)), "response")));
  return replies.map(([reply]) => reply.resume().statusCode);
}

test("of batches that arrive together, only one is served past the rate limit", async () => {
  let statuses;
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const limited = await openService({ requestsPerSecond: 14 });
  const service = await behindProxy(limited, async (request) => {
    if (!statuses && !isBatch(request.path)) return request.forward();
    statuses ??= await sendTogether(limited.url, request, 4);
    return { status: 403, json: {} };
  });
  await bank({ risk: "read" }, { way: "toolNode", turns: payments(16), service }).start();
  expect(statuses.toSorted()).toEqual([200, 429, 429, 429]);
});

test("a batch that took the rate limit's last request is still served", async () => {
  const statuses = [];
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const service = await behindProxy(await openService({ requestsPerSecond: 1 }), async (request) => {
    vi.advanceTimersByTime(2000);
    const reply = await request.forward();
    if (isBatch(request.path)) statuses.push(reply.status);
    return reply.status === 429 ? { status: 403, json: {} } : reply;
  });
  await bank(OVERLAPPING, { way: "toolNode", turns: payments(2), service }).start();
  expect(statuses.slice(0, 2)).toEqual([200, 200]);
});
