import type { Core } from "../core.js";

/** What the pages and the console need. */
export interface PageSite {
  core: Core;
  /** Where people and agents reach it, with no slash at the end. It may have a path. */
  url: string;
  origin: string;
  /** The embedded listener, which only this machine reaches. A link may then be enough to reject. */
  isLocal?: boolean;
  /** Only whoever opened the store can reach it. They have the command line's rights, and need no sign-in. */
  isOwners?: boolean;
}

/** A shared service, as its routes see it. */
export interface Site extends PageSite {
  /** The most that an agent's request may hold. */
  maxBodyBytes: number;
  /** The origins of the user's own pages, where the wire protocol's passkey ceremonies may also run. */
  appOrigins: readonly string[];
}

/** Whether agents connect to it. Otherwise it is the pages of one seal's own store. */
export function isShared(site: PageSite): site is Site {
  return "appOrigins" in site;
}
