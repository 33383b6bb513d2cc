import { once } from "node:events";
import { request } from "node:http";
import { Server } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { bank, PASSKEY, pay } from "../gate/bank.js";
import { auditLog, codes } from "../support/agents.js";

/** Calls a request's API as its page would. A header that is `undefined` is left out. */
async function send({ url, id }, { action, body = {}, ...changed } = {}) {
  const { host, origin, port } = new URL(url);
  const headers = JSON.parse(JSON.stringify({ host, origin, ...changed }));
  const [method, path] = action ? ["POST", `/api/requests/${id}/${action}`] : ["GET", `/api/requests/${id}`];
  const sent = request({ host: "127.0.0.1", port, method, path, headers, agent: false });
  const [response] = await once(sent.end(action && JSON.stringify(body)), "response");
  return { http: response.statusCode, ...(await json(response)) };
}

async function waiting(options) {
  const agent = bank(PASSKEY, options);
  await agent.start();
  return { ...agent, requests: await agent.seal.pending() };
}

test("the listener binds to loopback only", async () => {
  const listen = vi.spyOn(Server.prototype, "listen");
  onTestFinished(() => listen.mockRestore());
  await waiting();
  const addresses = listen.mock.contexts.flatMap((server) => server.address()?.address ?? []);
  expect(addresses.filter((address) => address !== "::1")).toEqual(["127.0.0.1"]);
});

test("another Host or Origin can neither read nor reject", async () => {
  const [call] = (await waiting()).requests;
  const strangers = [
    { host: "other.example" },
    { origin: "http://other.example" },
    { origin: "http://localhost:1" },
    { origin: "null" },
  ];
  for (const headers of strangers) {
    expect(await send(call, headers)).toMatchObject({ http: 403 });
    expect(await send(call, { ...headers, action: "reject" })).toMatchObject({ http: 403 });
  }
  expect(await send(call, { origin: undefined, action: "reject" })).toMatchObject({ http: 403 });
  expect(await send(call, { origin: undefined })).toMatchObject({ http: 200, status: "pending" });
  expect(await send(call, { action: "reject" })).toMatchObject({ http: 200, status: "rejected" });
});

test("only an enrolled passkey's signature on this very request approves it", async () => {
  const { seal, requests, approve } = await waiting({ turns: [[pay(1), pay(2)]] });
  await approve([requests[0]]);
  const log = await auditLog(bank(PASSKEY, { home: seal.home }).seal);
  const { assertion } = log.find(({ kind }) => kind === "approved").approval;
  for (const [http, body] of [
    [403, assertion],
    [403, { ...assertion, id: "unknown" }],
    [400, { id: assertion.id }],
    [400, "approve"],
    [413, { padding: "x".repeat(70_000) }],
  ]) {
    expect(await send(requests[1], { action: "approve", body })).toMatchObject({ http });
  }
  expect(await send(requests[1])).toMatchObject({ status: "pending" });

  await send(requests[0], { action: "reject" });
  expect(await send(requests[0], { action: "approve", body: assertion })).toMatchObject({ http: 409 });
});

test("a body with no stated length, as a tunnel sends it, is read and limited like any other", async () => {
  const [call] = (await waiting()).requests;
  const chunked = { action: "reject", "transfer-encoding": "chunked" };
  expect(await send(call, { ...chunked, body: { padding: "x".repeat(70_000) } })).toMatchObject({
    http: 413,
  });
  expect(await send(call, chunked)).toMatchObject({ http: 200, status: "rejected" });
});

test("a request that has run cannot be rejected afterwards", async () => {
  const { requests, approve, wake } = await waiting();
  await approve();
  expect(codes(await wake())).toEqual(["ok"]);
  expect(await send(requests[0], { action: "reject" })).toMatchObject({ status: "approved" });
});

test("a link still opens after a restart", async () => {
  const { seal, requests, redeploy } = await waiting();
  await seal.close();
  expect(await redeploy(PASSKEY).seal.pending()).toEqual(requests);
  expect(await send(requests[0])).toMatchObject({ status: "pending" });
});
