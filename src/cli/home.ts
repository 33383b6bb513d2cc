import { existsSync } from "node:fs";
import { CallsealError } from "../errors.js";
import { type EmbeddedService, openEmbeddedService } from "../service/embedded.js";
import { homeFiles, resolveHome } from "../store/home.js";

export interface HomeOption {
  home?: string;
}

export async function withService<Result>(
  options: HomeOption,
  work: (service: EmbeddedService) => Promise<Result>,
): Promise<Result> {
  const service = await openEmbeddedService(resolveHome(options.home));
  try {
    return await work(service);
  } finally {
    await service.close();
  }
}

/** For commands that only look: a mistyped folder must not pass as an empty, healthy one. */
export async function withExistingService<Result>(
  options: HomeOption,
  work: (service: EmbeddedService) => Promise<Result>,
): Promise<Result> {
  const { database, serviceKey } = homeFiles(resolveHome(options.home));
  const missing = [database, serviceKey].find((path) => !existsSync(path));
  if (missing)
    throw new CallsealError("not_found", `${missing} does not exist. Check --home or CALLSEAL_HOME.`);
  return withService(options, work);
}
