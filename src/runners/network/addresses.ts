import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { CallsealError } from "../../errors.js";
import { isPublicAddress } from "../../policy/index.js";

/** Gives a host name's IP addresses. */
export type Resolver = (hostname: string) => Promise<readonly string[]>;

export const systemResolver: Resolver = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address);

/** A socket must connect to these very addresses, since a second lookup could give others. */
export async function checkedAddresses(
  hostname: string,
  mayBePrivate: boolean,
  resolve = systemResolver,
): Promise<[LookupAddress, ...LookupAddress[]]> {
  const addresses = await resolve(hostname);
  if (!mayBePrivate && !addresses.every(isPublicAddress)) {
    throw new CallsealError("url_refused", `${hostname} leads to a local or private address.`);
  }
  const [first, ...rest] = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  if (!first) throw new Error(`${hostname} has no address.`);
  return [first, ...rest];
}
