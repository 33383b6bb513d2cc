import assert from "node:assert/strict";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { testService } from "callseal/testing";
import fc from "fast-check";
import { AGENT_HEADER, agentToken, enrollSoftwarePasskey, openCore } from "../../dist/internals/service.js";
import { connectAgent } from "../support/replica.js";
import { sampleBodies, withProof } from "./routes.js";
import { startService, verifiedIntents } from "./support.js";

const PATIENCE_MS = 20_000;
const HEAP_MB = 512;
const ODD_VALUES = [
  undefined,
  "",
  "\0",
  "\ud800",
  "__proto__",
  "a".repeat(5000),
  -1,
  0.5,
  2 ** 31,
  2 ** 53 - 1,
  1e308,
];

const pathsIn = (value) =>
  Object.entries(value).flatMap(([key, inner]) => [
    [key],
    ...(inner && typeof inner === "object" ? pathsIn(inner).map((path) => [key, ...path]) : []),
  ]);
const replaced = (body, [key, ...rest], value) =>
  Object.assign(structuredClone(body), { [key]: rest.length > 0 ? replaced(body[key], rest, value) : value });

/** The body with one value replaced, or its text cut short, or any JSON, or any bytes. */
function damaged(body) {
  const text = JSON.stringify(body);
  const value = fc.oneof(fc.jsonValue(), fc.string({ unit: "binary" }), {
    arbitrary: fc.constantFrom(...ODD_VALUES),
    weight: 3,
  });
  const changed = fc
    .tuple(fc.constantFrom(["unknown"], ...pathsIn(body)), value)
    .map(([path, other]) => replaced(body, path, other));
  const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
  return fc.oneof({ arbitrary: changed, weight: 12 }, cut, fc.json(), fc.uint8Array());
}

/** Each reply is JSON, and a refusal gives its reason. `chunked` sends the body with no stated length. */
function send(url, headers, content, chunked) {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", headers, agent: false, signal: AbortSignal.timeout(PATIENCE_MS) };
    const sending = request(url, options, async (reply) => {
      resolve({ status: reply.statusCode, headers: reply.headers, body: await json(reply).catch(reject) });
      sending.destroy();
    }).on("error", reject);
    sending.setHeader("connection", "keep-alive");
    if (chunked) sending.write(content);
    sending.end(chunked ? undefined : content);
  });
}

function sizeLimitOf(route, maxBodyBytes) {
  if (/^\/v1\/|^\/challenge\/start/.test(route)) return maxBodyBytes;
  return route.startsWith("/api/console/") ? 2 ** 20 : 2 ** 16;
}

async function checkLimits(post, body, limit, forWrongItems) {
  const text = JSON.stringify(body);
  assert.equal(await post(text.padEnd(limit + 1), true), 413);
  assert.equal(await post(text.padEnd(limit + 1), false), 413);
  const deepest = await post("[".repeat(limit / 2) + "]".repeat(limit / 2));
  // A route with no fields does not read its body.
  if (text === "{}") return;
  assert.equal(deepest, 400);
  // As many wrong items as fit, in place of each list.
  const lists = pathsIn(body).filter((path) => Array.isArray(path.reduce((value, key) => value[key], body)));
  const items = `[${"0,".repeat((limit - text.length) / 2 - 2)}0]`;
  for (const path of lists)
    assert.equal(await post(JSON.stringify(replaced(body, path, "…")).replace('"…"', items)), forWrongItems);
}

/** Every route that the service's OpenAPI document gives a POST, on `callseal serve` with little memory. */
export async function requestBodies({ seed, bodiesARoute, maxBodyBytes }, store) {
  const service = await testService(store);
  const replica = await startService(
    { ...store, "max-body-bytes": maxBodyBytes },
    `--max-old-space-size=${HEAP_MB}`,
  );
  const { url } = replica;
  const agent = await connectAgent({ ...service, url });
  const core = await openCore(store);
  const passkey = await enrollSoftwarePasskey(core, "member", "administrator");
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  let [cookie, ids] = ["", {}];

  async function exchange(route, given, chunked) {
    const isText = typeof given === "string" || given instanceof Uint8Array;
    const isSigned = paths[route].post.requestBody.content["application/json"].schema.properties?.proof;
    // Text with half of a surrogate pair cannot be signed, and goes with the proof of another action.
    const prove = (fields) => withProof(url, passkey, route, fields);
    const body =
      !isText && isSigned
        ? await prove(given).catch(async () => ({ ...given, ...(await prove({})) }))
        : given;
    const token = agentToken(agent.agentId, agent.signer, core.signer.publicKey);
    const headers = { authorization: `Bearer ${service.apiKey}`, [AGENT_HEADER]: token, origin: url, cookie };
    const path = route.replace(/\{(\w+)\}/, (_, name) => ids[name]);
    const reply = await send(url + path, headers, isText ? body : JSON.stringify(body), chunked).catch(
      (cause) => {
        throw new Error(`${route} did not answer. ${replica.output.stderr.slice(-2000)}`, { cause });
      },
    );
    const {
      status,
      body: { error },
    } = reply;
    assert(status === 200 || (status < 500 && status !== 401 && error), `${route}: ${status} ${error}`);
    cookie = reply.headers["set-cookie"]?.[0].split(";")[0] ?? cookie;
    return reply;
  }

  await exchange("/api/console/sign-in", {});
  const samples = await sampleBodies({
    agent,
    core,
    passkey,
    url,
    post: async (...args) => (await exchange(...args)).body,
  });
  ids = samples.ids;
  const routes = Object.keys(paths).filter((route) => paths[route].post);
  assert.deepEqual(Object.keys(samples.bodies).sort(), routes.sort());

  for (const [route, body] of Object.entries(samples.bodies)) {
    async function post(...args) {
      if (route.endsWith("/sign-out")) await exchange("/api/console/sign-in", {});
      return (await exchange(route, ...args)).status;
    }
    const answered = fc.asyncProperty(damaged(body), fc.boolean(), (...args) =>
      post(...args).then(() => true),
    );
    await fc.assert(answered, { seed, numRuns: bodiesARoute, endOnFailure: true });
    const limit = sizeLimitOf(route, maxBodyBytes);
    // Finding what is wrong with a policy is that route's work.
    await checkLimits(post, body, limit, route.endsWith("/policies/check") ? 200 : 400);
    assert.notEqual(
      await post(JSON.stringify(body).padEnd(limit), true),
      413,
      `${route} refused a body at its limit.`,
    );
    assert.notEqual(await post(body), 400, `The sample for ${route} is not well-formed.`);
  }
  await Promise.all([agent.close(), core.close(), service.close()]);
  assert.equal(await replica.stop(), 0);
  // No changed intent was accepted under the signature of the true one.
  assert.deepEqual(await verifiedIntents(store), [samples.bodies["/v1/verify"].intent]);
  return `${routes.length} routes, ${bodiesARoute} generated bodies each`;
}
