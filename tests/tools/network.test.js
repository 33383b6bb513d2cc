import { once } from "node:events";
import { readdirSync } from "node:fs";
import net from "node:net";
import { gzipSync } from "node:zlib";
import { guardedFetch, validateUrl } from "callseal/tools";
import { expect, onTestFinished, test, vi } from "vitest";
import { fetch, poolFor } from "../../dist/internals/tools.js";
import { site, workspace } from "./support.js";

const REFUSED = { code: "url_refused" };
const resolve = async () => ["127.0.0.1"];
const hello = (response) => response.end("hello");
const redirect = (status, location) => (response) => response.writeHead(status, { location }).end();

test.each([
  "169.254.169.254",
  "10.0.0.1",
  "0x7f.1",
  "[::1]",
  "[::ffff:10.0.0.1]",
  "a.internal",
  "u:p@example.com",
])("validateUrl refuses %s", (host) =>
  expect(() => validateUrl(`http://${host}/`)).toThrow(expect.objectContaining(REFUSED)),
);

test("validateUrl gives the normal form of a listed URL", () => {
  const hosts = { allowedDomains: ["example.com"] };
  expect(validateUrl("HTTPS://Example.com./a", hosts).href).toBe("https://example.com/a");
  expect(() => validateUrl("https://example.org", hosts)).toThrow("example.com");
});

test("an open private connection is not reused by a request that must be public", async () => {
  const { port, seen } = await site(hello);
  const get = (mayBePrivate) =>
    fetch(`http://localhost:${port}`, { dispatcher: poolFor(mayBePrivate, resolve) });
  expect(await (await get(true)).text()).toBe("hello");
  await new Promise(setImmediate);
  await expect(get(false)).rejects.toMatchObject({ cause: REFUSED });
  expect(seen).toHaveLength(1);
});

/** Sockets for `name` do their lookup, then fail without connecting. */
function lookUpOnly(name) {
  const connect = net.connect;
  const spy = vi.spyOn(net, "connect").mockImplementation((options) => {
    if (options.host !== name) return connect(options);
    const socket = new net.Socket();
    options.lookup(name, { all: true }, (error) => socket.destroy(error ?? new Error("Would connect.")));
    return socket;
  });
  onTestFinished(() => spy.mockRestore());
}

test("a listed name that leads to a private address needs its own entry", async () => {
  lookUpOnly("app.example.com");
  const get = (hosts) => guardedFetch("http://app.example.com", { ...hosts, resolve });
  await expect(get({ allowedDomains: ["*"] })).rejects.toMatchObject(REFUSED);
  await expect(get({ privateHosts: ["app.example.com"] })).rejects.toThrow("Would connect.");
});

test.each(["127.0.0.1", "app.example.com"])("a redirect to a private %s is refused", async (host) => {
  lookUpOnly("app.example.com");
  const inner = await site(hello);
  const outer = await site(redirect(302, `http://${host}:${inner.port}`));
  const options = { allowedDomains: ["*"], privateHosts: [outer.host], resolve };
  await expect(guardedFetch(outer.url, options)).rejects.toMatchObject(REFUSED);
  expect(inner.seen).toEqual([]);
});

test("headers and bodies stay with their origin", async () => {
  const other = await site(hello);
  const first = await site((response, { url }) =>
    (url === "/" ? redirect(307, "/302") : redirect(Number(url.slice(1)), other.url))(response),
  );
  const headers = { authorization: "secret", "x-key": "secret" };
  const options = { privateHosts: ["127.0.0.1"], method: "post", headers, body: "secret" };
  expect((await guardedFetch(first.url, options)).url).toBe(`${other.url}/`);
  expect(first.seen[1]).toMatchObject({ method: "POST", headers, body: "secret" });
  await expect(guardedFetch(`${first.url}/307`, options)).rejects.toMatchObject(REFUSED);
  expect(other.seen).toMatchObject([{ method: "GET" }]);
  expect(JSON.stringify(other.seen)).not.toContain("secret");
});

test("redirects, decompressed size and time are bounded", async () => {
  const { url, host } = await site((response, request) => {
    if (request.url === "/loop") return redirect(302, "/loop")(response);
    if (request.url === "/slow") return response.write("a");
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(11e6)));
  });
  const read = async (path, more) =>
    (await guardedFetch(url + path, { privateHosts: [host], ...more })).text();
  await expect(read("/loop")).rejects.toThrow("more than 10 times");
  await expect(read("/big")).rejects.toMatchObject({ code: "too_large" });
  await expect(read("/slow", { timeoutMs: 200 })).rejects.toMatchObject({ name: "TimeoutError" });
  await expect(read("/big", { maxBytes: Number.NaN })).rejects.toMatchObject({ code: "invalid_option" });
});

test.each([[{ timeoutMs: 2 ** 31 }], [{ privateHosts: "127.0.0.1" }]])(
  "guardedFetch refuses %j",
  async (bad) => {
    const { url, host } = await site(hello);
    await expect(guardedFetch(url, { privateHosts: [host], ...bad })).rejects.toMatchObject({
      code: "invalid_option",
      message: expect.stringContaining(Object.keys(bad)[0]),
    });
  },
);

test("a response has the status and URL that fetch would give", async () => {
  const { url, host } = await site((response) => response.writeHead(999).end("denied"));
  const response = await guardedFetch(`${url}/a#part`, { privateHosts: [host] });
  expect([response.status, response.ok, response.url]).toEqual([999, false, `${url}/a`]);
  expect(await response.text()).toBe("denied");
});

test("a failure at each of a host's addresses names the cause", async () => {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `localhost:${server.address().port}`;
  server.close();
  const options = { privateHosts: [host], resolve: async () => ["127.0.0.1", "::1"] };
  await expect(guardedFetch(`http://${host}`, options)).rejects.toThrow("ECONNREFUSED");
});

test("fetch_url gives readable text in the declared charset", async () => {
  const html = '<meta charset="windows-1252"><script>x()</script><h1>Caf\xe9 \x80</h1><a href="b">next</a>';
  const { url, host } = await site((response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(Buffer.from(html, "latin1")),
  );
  const { call } = workspace({}, { privateHosts: [host] });
  expect(await call("fetch_url", { url })).toContain(`Café €\n\nnext [${url}/b]`);
});

test("the seal's own entry decides the hosts, and none listed reaches none", async () => {
  const { url, host, seen } = await site(hello);
  expect(await workspace().call("fetch_url", { url })).toMatch(/^ERROR.*allowedDomains lists none/s);
  const policy = { tools: { fetch_url: { risk: "network", urls: ["url"], privateHosts: [host] } } };
  expect(await workspace({}, { policy }).call("fetch_url", { url })).toContain("hello");
  expect(seen).toHaveLength(1);
});

test("download saves a whole file or nothing", async () => {
  const { url, host } = await site((response, request) =>
    request.url === "/" ? hello(response) : response.write("part", () => response.destroy()),
  );
  const { call, read, root } = workspace({}, { privateHosts: [host] });
  expect(await call("download", { url, path: "a.txt" })).toContain("Saved 5 bytes");
  expect(await call("download", { url: `${url}/cut`, path: "a.txt" })).toMatch(/^ERROR/);
  expect([readdirSync(root), read("a.txt")]).toEqual([["a.txt"], "hello"]);
});

test("web_search asks the given endpoint", async () => {
  const results = [{ title: "Seals", url: "https://example.com/", content: "Pinnipeds" }];
  const { url, seen } = await site((response) => response.end(JSON.stringify({ results })));
  const found = await workspace({}, { searchUrl: url }).call("web_search", { query: "a&b" });
  expect(found).toContain(JSON.stringify(results));
  expect(seen[0].url).toBe("/search?q=a%26b&format=json");
});
