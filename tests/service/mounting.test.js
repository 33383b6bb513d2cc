// Ordinary requests, to the pages as an application's own server mounts them.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { getRequestListener } from "@hono/node-server";
import { createService } from "callseal/service";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openSeal } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const ORIGIN = "https://shop.example";
const SITE = `${ORIGIN}/approvals`;
const CHUNKED = { "transfer-encoding": "chunked" };
const SIZED = { "content-length": 2 };

function serviceFetch() {
  const service = createService({ url: SITE, home: scratchFolder() });
  onTestFinished(service.close);
  return service.fetch;
}

const sealHandler = () => openSeal({ tools: {} }, { url: SITE }).handler;
const adapted = (handle) => getRequestListener(handle, { overrideGlobalObjects: false });

/** Starts a request to sign in, and leaves its body to the caller. */
async function signIn(listener, headers) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/approvals/api/console/sign-in`;
  return request(url, { method: "POST", headers: { origin: ORIGIN, ...headers }, agent: false });
}

describe.each([
  ["seal.handler", sealHandler, "/console/home"],
  ["createService", serviceFetch, "/console/"],
])("%s", (_, mount, consolePage) => {
  test("answers HEAD as it does GET, for a link checker or a monitor", async () => {
    const handle = mount();
    const head = async (path, headers) =>
      (await handle(new Request(SITE + path, { method: "HEAD", headers }))).status;
    for (const path of ["/approve/any", "/enroll/any", "/assets/style.css", consolePage]) {
      expect([path, await head(path)]).toEqual([path, 200]);
      expect([path, await head(path, { origin: "https://other.example" })]).toEqual([path, 403]);
    }
  });

  test("leads from its address to the console, with or without a slash at the end", async () => {
    const handle = mount();
    for (const url of [SITE, `${SITE}/`])
      expect((await handle(new Request(url))).headers.get("location")).toBe(SITE + consolePage);
  });

  test("does not blame its store when a client leaves in the middle of a body", async () => {
    const handle = mount();
    let reply;
    const sent = await signIn(
      adapted((given) => (reply = handle(given))),
      CHUNKED,
    );
    sent.on("error", () => {}).write("{");
    await vi.waitUntil(() => reply !== undefined);
    sent.destroy();
    expect((await reply).status).toBe(400);
  });

  test.each([SIZED, CHUNKED])("says so when other middleware has read the body, with %j", async (headers) => {
    const handle = mount();
    const asInHono = adapted((given) => given.text().then(() => handle(given)));
    const asInExpress = (incoming, outgoing) =>
      buffer(incoming).then(() => adapted(handle)(incoming, outgoing));
    for (const listener of [asInHono, asInExpress]) {
      const [reply] = await once((await signIn(listener, headers)).end("{}"), "response");
      expect([reply.statusCode, (await json(reply)).error]).toEqual([
        400,
        expect.stringContaining("read by other middleware"),
      ]);
    }
  });
});
