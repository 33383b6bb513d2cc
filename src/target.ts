// Where a seal's ledger is: in a home, in the application's PostgreSQL, or behind a shared service.
import { CallsealError } from "./errors.js";
import type { SealOptions } from "./options.js";
import { type ResolvedService, resolveService } from "./protocol/client/settings.js";
import type { Hosting } from "./protocol/embedded.js";
import { checkWebhook } from "./service/approvals/webhook.js";
import { withoutEndSlash } from "./service/http/site-url.js";
import { isDefaultHome, resolveHome } from "./store/home.js";
import type { Project } from "./store/project.js";
import { checkedKey } from "./store/seal-key.js";

/** Which store, and which agent in it. With no project, it is the store's first agent. */
export interface Target extends Hosting {
  home: string;
  project: Project | undefined;
  service: ResolvedService | undefined;
}

/** By each seal's `handler`, for `testApprover`. A property of the seal would put the key in any log that prints it. */
export const targets = new WeakMap<object, Target>();

function bad(problem: string): CallsealError {
  return new CallsealError("invalid_option", `createSeal: ${problem}.`);
}

function postgresIn({ database, key, home, service }: SealOptions): Hosting["postgres"] {
  if (database === undefined && key === undefined) {
    // What the code names comes before the environment.
    if (home !== undefined || service) return undefined;
    [database, key] = [process.env.CALLSEAL_DATABASE?.trim(), process.env.CALLSEAL_KEY?.trim()];
    if (!database || !key) return undefined;
    if (service !== false && process.env.CALLSEAL_API_KEY)
      throw bad(
        "CALLSEAL_DATABASE and CALLSEAL_API_KEY name two ledgers. Unset one, or set service to false",
      );
  }
  if (key === undefined) throw bad('"database" needs "key". Make one with `npx callseal keygen`');
  if (database === undefined) throw bad('"key" needs "database". A home has keys of its own');
  if (!/^postgres(ql)?:\/\//i.test(database)) throw bad("the database must be a postgres:// URL");
  if (service) throw bad('"database" cannot go with "service", which has a database of its own');
  return { database, key: checkedKey(key) };
}

export function targetOf(project: Project | undefined, options: SealOptions): Target {
  const { name, retentionDays } = options;
  const postgres = postgresIn(options);
  const service = postgres || options.service === false ? undefined : resolveService(options.service);
  for (const option of ["url", "retentionDays", "webhook"] as const) {
    if (service && options[option] !== undefined)
      throw bad(`"${option}" is for the embedded service. Set it where the shared service runs`);
  }
  if (options.webhook) checkWebhook(options.webhook);
  if (retentionDays && !postgres && isDefaultHome(options.home))
    throw bad('"retentionDays" needs "home" or "database", since other projects share the default home');
  return {
    home: resolveHome(options.home),
    // Replicas may run from any folder, so on PostgreSQL only a name tells agents apart.
    project: postgres && name === undefined ? undefined : project,
    service,
    postgres,
    url: options.url && withoutEndSlash(options.url),
    retentionDays,
    webhook: options.webhook && { ...options.webhook },
  };
}
