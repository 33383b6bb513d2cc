import { CallsealError } from "../errors.js";
import type { Core } from "../service/core.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { openCore, type StoreOptions } from "../service/open.js";
import { resolveHome } from "../store/home.js";

export interface HomeOption {
  home?: string;
}

export async function withService<Result>(
  options: HomeOption,
  work: (service: EmbeddedService) => Promise<Result>,
): Promise<Result> {
  const service = await openEmbeddedService({ home: resolveHome(options.home) });
  try {
    return await work(service);
  } finally {
    await service.close();
  }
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
