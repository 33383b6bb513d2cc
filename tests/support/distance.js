import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A loopback proxy to the server at `url`. Set its `ms` to add that much to each round trip. It counts them. */
export async function atADistance(url) {
  const target = new URL(url);
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: target.hostname, port: target.port, noDelay: true });
    const held = [];
    function release() {
      while (held[0]?.due <= performance.now()) far.write(held.shift().chunk);
      if (held.length > 0) setTimeout(release, held[0].due - performance.now());
    }
    let isAnswered = true;
    far.on("data", (chunk) => {
      // PostgreSQL ends each reply with ReadyForQuery.
      isAnswered = chunk.at(-6) === "Z".charCodeAt(0);
    });
    near.on("data", (chunk) => {
      if (isAnswered) proxy.roundTrips++;
      isAnswered = false;
      if (held.push({ chunk, due: performance.now() + proxy.ms }) === 1) release();
    });
    far.pipe(near);
    for (const socket of [near, far]) {
      socket.on("error", () => {}).on("close", () => [near.destroy(), far.destroy()]);
    }
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const proxy = {
    ms: 0,
    roundTrips: 0,
    url: Object.assign(new URL(url), { port: server.address().port }).href,
  };
  return proxy;
}
