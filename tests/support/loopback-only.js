// Makes every TCP connection and name lookup that would leave this machine throw.
// Test workers import it, and their child processes get it through NODE_OPTIONS.
import dns from "node:dns";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";

function requireLoopback(host = "localhost") {
  const loopback = host === "localhost" || host === "::1" || (net.isIPv4(host) && host.startsWith("127."));
  if (!loopback) throw new Error(`Tests connect to loopback only, not to ${host}.`);
}

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [target, host] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof target !== "object") requireLoopback(typeof host === "string" ? host : undefined);
  else if (!target.path) requireLoopback(target.host ?? undefined);
  return connect.apply(this, args);
};

for (const resolver of [dns, dns.promises]) {
  const lookup = resolver.lookup;
  resolver.lookup = (host, ...rest) => {
    // An address is answered locally, and `listen` looks its own address up.
    if (!net.isIP(host)) requireLoopback(host);
    return lookup(host, ...rest);
  };
}
syncBuiltinESMExports();
