import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { onTestFinished } from "vitest";
import { scratchFolder } from "./scratch.js";

export function selfSigned() {
  const cwd = scratchFolder();
  const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key -out cert";
  const names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  execFileSync("openssl", [...make.split(" "), ...names], { cwd, stdio: "ignore" });
  return { key: readFileSync(join(cwd, "key")), cert: readFileSync(join(cwd, "cert")) };
}

/**
 * Ends TLS in front of `upstreams`, as a load balancer does, and has this process trust its certificate.
 * A request's `x-upstream` header picks one. `losesReply(request)` turns a reply that was made into a 504.
 */
export async function startTlsProxy() {
  const certificate = selfSigned();
  const proxy = { url: "", upstreams: [], losesReply: () => false };
  const server = createServer(certificate, (incoming, outgoing) => {
    const { port, host } = new URL(proxy.upstreams[incoming.headers["x-upstream"] ?? 0]);
    const { method, url: path } = incoming;
    const forwarded = { "x-forwarded-proto": "https", "x-forwarded-host": incoming.headers.host };
    const headers = { ...incoming.headers, ...forwarded, host };
    const fail = (status) =>
      outgoing.headersSent
        ? outgoing.destroy()
        : outgoing.writeHead(status, { "content-type": "text/html" }).end(`<h1>${status}</h1>`);
    const onward = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (reply) => {
      if (proxy.losesReply(incoming)) return reply.resume().on("end", () => fail(504));
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    incoming.pipe(onward.on("error", () => fail(502)));
    outgoing.on("close", () => onward.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  proxy.url = `https://localhost:${server.address().port}`;
  const dispatcher = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ connect: { ca: certificate.cert } }));
  onTestFinished(() => {
    setGlobalDispatcher(dispatcher);
    server.close();
    server.closeAllConnections();
  });
  return proxy;
}
