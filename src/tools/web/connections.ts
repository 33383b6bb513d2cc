import type { LookupFunction } from "node:net";
import { Agent } from "undici";
import { checkedAddresses, type Resolver, systemResolver } from "../../runners/network/addresses.js";

export { fetch } from "undici";

/** By default undici gives up after five minutes of silence, which would cut a longer `timeoutMs` short. */
const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

function checkingLookup(mayBePrivate: boolean, resolve: Resolver): LookupFunction {
  return (hostname, { all }, done) => {
    checkedAddresses(hostname, mayBePrivate, resolve).then(
      (found) => (all ? done(null, found) : done(null, found[0].address, found[0].family)),
      (error) => done(error, []),
    );
  };
}

const publicPools = new WeakMap<Resolver, Agent>();
const privatePools = new WeakMap<Resolver, Agent>();

/** A connection that was allowed to be private is never reused by a request that is not. */
export function poolFor(mayBePrivate: boolean, resolve = systemResolver): Agent {
  const pools = mayBePrivate ? privatePools : publicPools;
  const pool =
    pools.get(resolve) ??
    new Agent({ ...PATIENT, connect: { lookup: checkingLookup(mayBePrivate, resolve) } });
  pools.set(resolve, pool);
  return pool;
}
