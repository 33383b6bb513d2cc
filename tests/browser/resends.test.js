import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import { browserTools } from "callseal/browser";
import { expect, onTestFinished, test } from "vitest";
import { describeInBrowser } from "../support/browser.js";
import { selfSigned } from "../support/tls-proxy.js";
import { browse, element } from "./support.js";

const PAGE = `<!doctype html><link rel=icon href=data:,>
  <form method=post action=/pay><input name=sum value=5><button>Submit</button></form>
  <button onclick='fetch("/pay", { method: "POST", body: "5" }).then((reply) => reply.text())
    .catch(() => "failed").then((text) => this.after("Reply: " + text))'>Fetch</button>`;
const SERVERS = {
  HTTP: () => http.createServer(),
  "TLS 1.3": () => https.createServer(selfSigned()),
  "TLS 1.2": () => https.createServer({ ...selfSigned(), maxVersion: "TLSv1.2" }),
  "HTTP/2": () => http2.createSecureServer(selfSigned()),
};

/** A shop whose page has been loaded, so that the browser has a connection to reuse. `pay` answers a payment. */
async function shop(kind, pay) {
  const server = SERVERS[kind]();
  const [payments, tcp, tls] = [[], new Map(), new Map()];
  server.keepAliveTimeout = 60_000;
  server.on("connection", (socket) => tcp.set(socket.remotePort, socket));
  server.on("secureConnection", (socket) => tls.set(socket.remotePort, socket));
  server.on("request", async (request, response) => {
    if (request.method === "GET") return response.writeHead(200, { "content-type": "text/html" }).end(PAGE);
    const port = request.socket.remotePort;
    payments.push((await request.toArray()).join(""));
    pay({ request, response, tcp: tcp.get(port), socket: tls.get(port) ?? tcp.get(port) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of tcp.values()) socket.destroy();
  });
  const host = `127.0.0.1:${server.address().port}`;
  const { call, page } = await browse([{ host }], { context: { ignoreHTTPSErrors: true } });
  const reading = await call("open", { url: `${kind === "HTTP" ? "http" : "https"}://${host}/` });
  let replies = "";
  const shows = async (text) => {
    const look = async () => (replies += replies.match(text) ? "" : await call("read"));
    await expect.poll(look, { timeout: 15_000 }).toMatch(text);
    return replies.match(text)[0];
  };
  return {
    payments,
    shows,
    allowAnotherHost: () => browserTools({ page, privateHosts: [host, "localhost:1"] }),
    async submit() {
      replies += await call("submit", element(reading, "Submit"));
    },
    async fetch() {
      replies += await call("click", element(reading, "Fetch"));
      replies += await call("send", JSON.parse(await shows(/^\{"id".*/m)));
    },
  };
}

const DROPS = {
  closes: ({ socket }) => socket.end(),
  resets: ({ tcp }) => tcp.resetAndDestroy(),
  "goes away": ({ request }) => request.stream.session.destroy(),
};
const UNANSWERED = /POST \S+\/pay got no answer\. The server may have acted/;

describeInBrowser("an approved request on a reused connection", () => {
  test.each([
    ["HTTP", "closes"],
    ["HTTP", "resets"],
    ["TLS 1.3", "closes"],
    ["TLS 1.3", "resets"],
    ["TLS 1.2", "closes"],
    ["HTTP/2", "resets"],
    ["HTTP/2", "goes away"],
  ])("is sent once over %s when the server %s without answering", async (kind, drop) => {
    const { fetch, shows, payments } = await shop(kind, DROPS[drop]);
    await fetch();
    await shows("Reply: failed");
    expect(payments).toEqual(["5"]);
    await shows(UNANSWERED);
  });

  test.each(["HTTP", "TLS 1.3"])(
    "is sent once over %s when a new list of hosts cuts it off",
    async (kind) => {
      const { fetch, shows, payments, allowAnotherHost } = await shop(kind, ({ response }) =>
        payments.length === 1 ? allowAnotherHost() : response.end("paid again"),
      );
      await fetch();
      await shows(/Reply: \w+/);
      expect(payments).toEqual(["5"]);
      await shows(UNANSWERED);
    },
  );

  test("so is a form that was approved before the click", async () => {
    const { submit, shows, payments } = await shop("TLS 1.3", DROPS.closes);
    await submit();
    await shows(UNANSWERED);
    expect(payments).toEqual(["sum=5"]);
  });

  test.each(["HTTP", "TLS 1.3"])("gets an answer that ends at the close whole, over %s", async (kind) => {
    const { fetch, shows } = await shop(kind, ({ socket }) => socket.end("HTTP/1.0 200 OK\r\n\r\npaid"));
    await fetch();
    await shows(/Reply: paid$/m);
  });

  test("gets an answer whose first bytes look like TLS's goodbye", async () => {
    const { fetch, shows } = await shop("TLS 1.3", ({ socket }) => {
      socket.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n", () => socket.write("\r\n"));
    });
    await fetch();
    await shows(/Reply:\s*$/m);
  });
});
