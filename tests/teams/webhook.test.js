import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createService } from "callseal/service";
import { expect, onTestFinished, test, vi } from "vitest";
import { bank, PASSKEY } from "../gate/bank.js";
import { codes } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { openService } from "../support/service.js";

const key = randomBytes(32);
const secret = `whsec_${key.toString("base64")}`;

/** Answers with each of `statuses` in turn, and then not at all. */
async function bankWithWebhook(statuses) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({ path: request.url, headers: request.headers, body: await text(request) });
    if (statuses.length > 0) response.writeHead(statuses.shift(), { location: "/elsewhere" }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const webhook = { url: `http://127.0.0.1:${server.address().port}/hook`, secret };
  return { ...bank(PASSKEY, { service: await openService({ webhook }) }), received };
}

test("a request is announced, signed and without its arguments, until it is accepted", async () => {
  const { start, seal, received } = await bankWithWebhook([307, 204]);
  await start();
  await vi.waitFor(() => expect(received).toHaveLength(2), 10_000);
  const [{ id, url, expiresAt }] = await seal.pending();
  for (const { path, headers, body } of received) {
    const signed = `msg_${id}.${headers["webhook-timestamp"]}.${body}`;
    expect([path, headers["webhook-id"]]).toEqual(["/hook", `msg_${id}`]);
    expect(headers["webhook-signature"]).toBe(
      `v1,${createHmac("sha256", key).update(signed).digest("base64")}`,
    );
    expect(JSON.parse(body).data).toEqual({
      id,
      url,
      expiresAt,
      tool: "pay",
      agent: "test-agent",
      thread: "thread",
      needs: "passkey",
      summary: "Run pay",
    });
  }
});

test("a receiver that never answers holds up no call", async () => {
  const { start, approve, wake } = await bankWithWebhook([]);
  await start();
  await approve();
  expect(codes(await wake())).toEqual(["ok"]);
});

test.each([
  [{ url: "http://hooks.invalid/", secret }, "https://"],
  [{ url: "http://localhost/", secret: "hunter2" }, "whsec_"],
])("a bad webhook option fails at start-up (%#)", (webhook, message) => {
  expect(() => createService({ url: "http://localhost", home: scratchFolder(), webhook })).toThrow(message);
});
