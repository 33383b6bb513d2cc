import { CallsealError } from "../errors.js";
import type { Core } from "../service/core.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { SITE_URL_RULE, servesPasskeys, withoutEndSlash } from "../service/http/site-url.js";
import { openCore, type StoreOptions } from "../service/open.js";
import { requireHome, resolveHome } from "../store/home.js";
import { setting } from "../store/settings.js";

export interface HomeOption {
  home?: string;
}

export interface PageOptions extends StoreOptions {
  url?: string;
}

/** Its links are the application's where that serves the pages, and otherwise this process's own. */
export async function withService<Result>(
  options: PageOptions,
  work: (service: EmbeddedService, url?: string) => Promise<Result>,
): Promise<Result> {
  if (options.url !== undefined && !servesPasskeys(options.url))
    throw new CallsealError("invalid_option", `--url must be ${SITE_URL_RULE}.`);
  const store = localStoreOf(options);
  const service = await openEmbeddedService(store);
  try {
    const known = options.url ?? (store.database && (await service.core.database.read(setting("url"))));
    const url = known ? withoutEndSlash(known) : undefined;
    return await work(url ? { ...service, link: async (page, id) => `${url}/${page}/${id}` } : service, url);
  } finally {
    await service.close();
  }
}

/** The store that a seal would open here: the variables count only when both are set, and `--home` comes first. */
export function localStoreOf({ home, database, key }: StoreOptions): StoreOptions {
  const { CALLSEAL_DATABASE, CALLSEAL_KEY } = process.env;
  if (database || (home === undefined && CALLSEAL_DATABASE && (key || CALLSEAL_KEY)))
    return storeOf({ home, database, key });
  return { home: resolveHome(home), key };
}

/** The store that the flags of `withStoreOptions`, or their variables, name. */
export function storeOf(options: StoreOptions): StoreOptions {
  const { CALLSEAL_DATABASE, CALLSEAL_KEY, CALLSEAL_SERVICE_KEY } = process.env;
  const {
    home,
    database = CALLSEAL_DATABASE || undefined,
    key = CALLSEAL_SERVICE_KEY || (database && CALLSEAL_KEY) || undefined,
  } = options;
  if (home === undefined || database === undefined) return { home, database, key };
  throw new CallsealError("invalid_option", "--home cannot go with --database or CALLSEAL_DATABASE.");
}

/** Works on a store that is already there: a mistyped name must not pass as an empty, healthy one. */
export async function withExistingStore<Result>(
  options: StoreOptions,
  work: (core: Core) => Promise<Result>,
): Promise<Result> {
  const core = await openCore(storeOf(options), { create: false });
  try {
    return await work(core);
  } finally {
    await core.close();
  }
}

/** As `withService`, where a mistyped home must not pass as an empty one. */
export function withExistingService<Result>(
  options: PageOptions,
  work: (service: EmbeddedService, url?: string) => Promise<Result>,
): Promise<Result> {
  const { home, key } = localStoreOf(options);
  if (home) requireHome(home, key);
  return withService(options, work);
}
