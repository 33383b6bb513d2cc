import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { Agent } from "undici";
import { CallsealError } from "../../errors.js";
import { isPublicAddress } from "../../policy/index.js";

export { fetch } from "undici";

/** Gives a host name's IP addresses. */
export type Resolver = (hostname: string) => Promise<readonly string[]>;

const systemResolver: Resolver = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address);

/** The socket connects to the very addresses that are checked here, so a second answer cannot differ. */
function checkingLookup(resolve: Resolver, mayBePrivate: boolean): LookupFunction {
  async function addressesOf(hostname: string): Promise<[LookupAddress, ...LookupAddress[]]> {
    const addresses = await resolve(hostname);
    if (!mayBePrivate && !addresses.every(isPublicAddress)) {
      throw new CallsealError("url_refused", `${hostname} leads to a local or private address.`);
    }
    const [first, ...rest] = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
    if (!first) throw new Error(`${hostname} has no address.`);
    return [first, ...rest];
  }
  return (hostname, { all }, done) => {
    addressesOf(hostname).then(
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
    pools.get(resolve) ?? new Agent({ connect: { lookup: checkingLookup(resolve, mayBePrivate) } });
  pools.set(resolve, pool);
  return pool;
}
