import { isIP } from "node:net";
import { z } from "zod";
import { CallsealError } from "../errors.js";
import type { WebhookOptions } from "../service/approvals/webhook.js";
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

function servesPasskeys(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, origin, pathname, href } = new URL(text);
  const secure = protocol === "https:" || (protocol === "http:" && /(^|\.)localhost$/.test(hostname));
  const isAddress = isIP(hostname) !== 0 || hostname.startsWith("[");
  return secure && !isAddress && href === origin + pathname && /^[\w/.~-]*$/.test(pathname);
}

const site = z
  .string()
  .refine(
    servesPasskeys,
    "passkeys need https:// and a host name, or http://localhost, with at most a plain path",
  );
const notBlank = z.string().regex(/\S/, "it is blank");

const schema = z.strictObject({
  url: site,
  home: notBlank.optional(),
  database: notBlank.optional(),
  key: notBlank.optional(),
  appOrigins: z.array(site.transform((text) => new URL(text).origin)).default([]),
  retentionDays: z.int().min(1).max(36_500).optional(),
  maxBodyBytes: z
    .int()
    .min(1024)
    .max(256 * 2 ** 20)
    .default(16 * 2 ** 20),
  requestsPerSecond: z.int().min(1).default(10_000),
  webhook: z.strictObject({ url: z.string(), secret: z.string() }).optional(),
  log: z.custom<Logger>((value) => typeof value === "function", "it must be a function").optional(),
});

export type Settings = z.infer<typeof schema>;

export function checkOptions(options: ServiceOptions): Settings {
  const { data, error } = schema.safeParse(options);
  if (error) {
    const [issue] = error.issues;
    const place = issue?.path.length ? `The option "${issue.path.join(".")}"` : "The service's options";
    throw new CallsealError("invalid_option", `${place}: ${issue?.message}.`);
  }
  checkStoreOptions(data);
  return data;
}
