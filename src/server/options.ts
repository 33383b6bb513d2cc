import { z } from "zod";
import { callback, checkOptions, text, wholeNumber } from "../check-options.js";
import { CallsealError } from "../errors.js";
import type { WebhookOptions } from "../service/approvals/webhook.js";
import { siteUrl } from "../service/http/site-url.js";
import { checkStoreOptions, type StoreOptions } from "../service/open.js";
import type { Logger } from "./log.js";

export interface ServiceOptions extends StoreOptions {
  /** Where people and agents reach the service. Passkeys are bound to its host name. */
  url: string;
  /** The origins of your own pages, where passkey ceremonies may also run. */
  appOrigins?: readonly string[];
  /** After this many days, results, arguments and audit records are removed. By default they are kept. */
  retentionDays?: number;
  /** The most that an agent's request may hold. The default is 16 MiB. */
  maxBodyBytes?: number;
  /** For each API key, or address without one, on each replica. The default is 10,000. */
  requestsPerSecond?: number;
  /** Announces each new request, signed with `secret`. */
  webhook?: WebhookOptions;
  /** Receives each log entry. By default, errors go to standard error and the rest nowhere. */
  log?: Logger;
}

const SERVICE_OPTIONS = z.strictObject({
  url: siteUrl,
  home: text().optional(),
  database: text().optional(),
  key: text().optional(),
  appOrigins: z.array(siteUrl.transform((url) => new URL(url).origin)).default([]),
  retentionDays: wholeNumber(1, 36_500).optional(),
  maxBodyBytes: wholeNumber(1024, 256 * 2 ** 20).default(16 * 2 ** 20),
  requestsPerSecond: wholeNumber(1).default(10_000),
  webhook: z.strictObject({ url: z.string(), secret: z.string() }).optional(),
  log: callback<Logger>().optional(),
});

export type Settings = z.infer<typeof SERVICE_OPTIONS>;

export function settingsOf(options: ServiceOptions): Settings {
  const settings = checkOptions("createService", SERVICE_OPTIONS, options);
  checkStoreOptions(settings);
  if (settings.database !== undefined && settings.key === undefined) {
    throw new CallsealError(
      "invalid_option",
      "A database needs a key. Make one with `callseal keygen`, and set it as CALLSEAL_KEY or key. If version 0.1 ran on it with none, run `callseal move-key --out FILE`, and give that file as --key.",
    );
  }
  return settings;
}
