import { isIP } from "node:net";
import type { IPv4, IPv6 } from "ipaddr.js";
import packages from "#packages";

type Address = IPv4 | IPv6;

function blocks(...cidrs: string[]): (address: Address) => boolean {
  let parsed: [Address, number][] | undefined;
  return (address) => {
    parsed ??= cidrs.map((cidr) => packages.ipaddr().parseCIDR(cidr));
    return parsed.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits));
  };
}

// From IANA's special-purpose address registries, with multicast added.
const isSpecial = blocks(
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
  "2001::/23",
  "2001:db8::/32",
  "2002::/16",
  "3fff::/20",
);
const isReachableThoughSpecial = blocks(
  "192.0.0.9/32",
  "192.0.0.10/32",
  "2001:1::1/128",
  "2001:1::2/127",
  "2001:3::/32",
  "2001:4:112::/48",
  "2001:20::/28",
  "2001:30::/28",
);
// The rest of IPv6 is local, multicast, mapped IPv4 or unassigned.
const isAssigned = blocks("0.0.0.0/0", "2000::/3");
const isNat64 = blocks("64:ff9b::/96");

/** Whether an IP address in standard notation is reachable across the internet. Other text is not. */
export function isPublicAddress(ip: string): boolean {
  if (!isIP(ip) || ip.includes("%")) return false;
  const ipaddr = packages.ipaddr();
  if (!ipaddr.isValid(ip)) return false;
  const address = ipaddr.parse(ip);
  // An IPv6-only network reaches every IPv4 site through this block, so the IPv4 address decides.
  if (isNat64(address)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  return isAssigned(address) && (!isSpecial(address) || isReachableThoughSpecial(address));
}
