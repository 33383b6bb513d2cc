// The soak uses this too, so it does not import vitest.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * The same service behind a loopback proxy. `meddle({ path, body, forward })` gives each reply as
 * `{ status, json, headers }`, or nothing to drop the connection. With `stall`, the reply never ends.
 */
export async function startProxy(service, meddle) {
  const server = createServer(async (request, response) => {
    const sent = await text(request);
    const { authorization, "callseal-agent": agent = "" } = request.headers;
    const headers = { authorization, "callseal-agent": agent };
    const forward = async (body = sent && JSON.parse(sent)) => {
      const options = { method: request.method, headers, body: body ? JSON.stringify(body) : undefined };
      const reply = await fetch(service.url + request.url, options);
      return { status: reply.status, json: await reply.json() };
    };
    const reply = await meddle({ path: request.url, headers, body: sent && JSON.parse(sent), forward }).catch(
      () => {},
    );
    if (reply?.stall) response.writeHead(reply.status).write("{");
    else if (reply) response.writeHead(reply.status, reply.headers).end(JSON.stringify(reply.json));
    else response.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  return { ...service, url: `http://127.0.0.1:${server.address().port}`, deadlineMs: 1500, close };
}
