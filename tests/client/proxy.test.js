import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { connect } from "node:net";
import { inspect, promisify } from "node:util";
import { Agent, getGlobalDispatcher, ProxyAgent, setGlobalDispatcher } from "undici";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { ask, codes, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { openService } from "../support/service.js";
import { standIn } from "../wire/stand-in.js";

const PASSWORD = "p@ss/w0rd-of-the-proxy";
const USER = `ann:${encodeURIComponent(PASSWORD)}@`;
const BASIC = `Basic ${btoa(`ann:${PASSWORD}`)}`;
const original = getGlobalDispatcher();

beforeEach(() => {
  for (const name of ["http_proxy", "https_proxy", "no_proxy"].flatMap((name) => [name, name.toUpperCase()]))
    vi.stubEnv(name, undefined);
});
afterEach(() => {
  vi.unstubAllEnvs();
  setGlobalDispatcher(original);
});

/**
 * A service under the name `host`, which is never looked up. The proxy and the global dispatcher both lead to the
 * service's port on loopback, and note that they were used. The proxy refuses every tunnel.
 */
async function network(service, host = "approvals.corp.test") {
  const { port } = new URL(service.url);
  const seen = { proxied: [], direct: 0 };
  const proxy = createServer((request, response) => {
    const { method, url, headers } = request;
    seen.proxied.push(headers["proxy-authorization"]);
    const onward = { host: "127.0.0.1", port, method, headers, path: url.replace(/^http:\/\/[^/]+/, "") };
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(forward(onward, relay).on("error", () => response.destroy()));
  });
  proxy.on("connect", ({ url, headers }, socket) => {
    seen.proxied.push([url, headers["proxy-authorization"], headers.authorization]);
    socket.on("error", () => {}).end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const agent = new Agent({
    connect(_options, done) {
      seen.direct++;
      const socket = connect(port, "127.0.0.1", () => done(null, socket));
    },
  });
  setGlobalDispatcher(agent);
  const { close: _, ...settings } = service;
  const named = { ...settings, url: `http://${host}:${port}`, allowHttp: true };
  return { seen, agent, named, port, address: `127.0.0.1:${proxy.address().port}` };
}

async function pay(service) {
  const seal = openSeal({ tools: { pay: { risk: "write" } } }, { service });
  const agent = WAYS_IN.middleware({ seal, tools: [spyTool("pay")], turns: [{ name: "pay" }] });
  const state = await agent.invoke(ask(), thread(crypto.randomUUID()));
  await seal.close();
  return codes(state);
}

const fortSignal = async () => (await standIn()).service;

test.each([
  ["callseal", "HTTP_PROXY", openService],
  ["FortSignal", "http_proxy", fortSignal],
])("%s's client goes through %s, with its credentials", async (_, variable, open) => {
  const { seen, named, address } = await network(await open());
  vi.stubEnv(variable, `http://${USER}${address}`);
  expect(await pay(named)).toEqual(["ok"]);
  expect([new Set(seen.proxied), seen.direct]).toEqual([new Set([BASIC]), 0]);
});

test.each(["HTTPS_PROXY", "https_proxy"])(
  "%s gets a tunnel request, and no error shows its password",
  async (name) => {
    const { seen, named, address } = await network(await fortSignal());
    const failure = (proxy) => {
      vi.stubEnv(name, proxy);
      const service = { ...named, url: "https://approvals.corp.test", deadlineMs: 300 };
      return openSeal({}, { service })
        .pending()
        .catch((error) => inspect(error, { depth: 9 }));
    };
    const refused = await failure(`${USER}${address}`);
    expect(refused).toContain("(407)");
    expect([seen.proxied[0], seen.direct]).toEqual([["approvals.corp.test:443", BASIC, undefined], 0]);
    const malformed = await failure(`http://ann:${PASSWORD}@${address}`.replace("p@ss", "pass"));
    expect(malformed).toContain("HTTPS_PROXY must be");
    expect(refused + malformed).not.toMatch(new RegExp(`w0rd|${BASIC.slice(6, 20)}`));
  },
);

test.each([
  ["NO_PROXY", "other.test, .corp.test", "approvals.corp.test", true],
  ["no_proxy", "CORP.test", "approvals.corp.test", true],
  ["NO_PROXY", "*", "approvals.corp.test", true],
  ["NO_PROXY", "approvals.corp.test:PORT", "approvals.corp.test", true],
  ["NO_PROXY", "192.0.2.0/24", "192.0.2.7", true],
  ["NO_PROXY", "orp.test,approvals.corp.test:1,192.0.2.0/24", "approvals.corp.test", false],
  ["NO_PROXY", "", "localhost", true],
])("with %s=%s, %s goes by the global dispatcher: %s", async (name, list, host, direct) => {
  const { seen, named, address, port, agent } = await network(await fortSignal(), host);
  vi.stubEnv("HTTP_PROXY", `http://${address}`);
  vi.stubEnv(name, list.replace("PORT", port));
  expect(await pay(named)).toEqual(["ok"]);
  expect([seen.direct > 0, seen.proxied.length > 0, agent.destroyed]).toEqual([direct, !direct, false]);
});

test("a global proxy agent wins over the variables, and loopback is proxied only when asked", async () => {
  const service = await fortSignal();
  const { seen, named, address } = await network(service);
  const used = async (settings) => {
    expect(await pay(settings)).toEqual(["ok"]);
    return [...new Set(seen.proxied.splice(0))];
  };
  vi.stubEnv("HTTP_PROXY", `http://${USER}${address}`);
  setGlobalDispatcher(new ProxyAgent({ uri: `http://${address}`, token: "Global", proxyTunnel: false }));
  expect(await used(named)).toEqual(["Global"]);
  expect(await used(service)).toEqual([]);
  expect(await used({ ...service, proxy: `http://${USER}${address}` })).toEqual([BASIC]);
  vi.stubEnv("CALLSEAL_PROXY", `http://${address}`);
  expect(await used(service)).toEqual([undefined]);
  expect(await used({ ...service, proxy: false })).toEqual([]);
});

test("the dispatcher of Node's own fetch is used, and is still in place once undici is loaded", async () => {
  const { close: _, ...service } = await openService();
  const program = `
    import { createSeal } from "callseal";
    const [key, service] = [Symbol.for("undici.globalDispatcher.1"), ${JSON.stringify(service)}];
    new Headers();
    const [own, used] = [globalThis[key], []];
    own.once("connect", () => used.push("connected"));
    for (const proxy of [undefined, false]) {
      const seal = createSeal({ policy: {}, service: { ...service, proxy } });
      used.push(await seal.pending());
      await seal.close();
    }
    console.log(JSON.stringify([used, globalThis[key] === own]));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
  expect(JSON.parse(stdout)).toEqual([["connected", [], []], true]);
});
