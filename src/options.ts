import { z } from "zod";
import { callback, isObject, isText, option, text, wholeNumber } from "./check-options.js";
import type { Scanner } from "./content/scan/index.js";
import type { SecretOption } from "./content/secrets/known.js";
import type { ApprovalRequest } from "./gate/call.js";
import type { UserOption } from "./langchain/seal-context.js";
import type { Policy } from "./policy/index.js";
import type { ServiceSettings } from "./protocol/client/settings.js";
import type { WebhookOptions } from "./service/approvals/webhook.js";
import { siteUrl } from "./service/http/site-url.js";

export interface SealOptions {
  /** A policy, or the path of a YAML or JSON file. Without one, only tools from `withPolicy` can run. */
  policy?: Policy | string;
  /** `"observe"` RUNS the calls that the policy would refuse or ask about, and records its verdicts. */
  mode?: "enforce" | "observe";
  /** The folder for keys and the database. The default is `CALLSEAL_HOME`, else the user's data folder. */
  home?: string;
  /** The project, which is one agent in `home`. The default is its package's name, or in a named home that home's agent. */
  name?: string;
  /** A `postgres://` URL, in place of `home`. Replicas with the same `database` and `key` are one agent. */
  database?: string;
  /** The secret from `callseal keygen`. With neither option, `CALLSEAL_DATABASE` and `CALLSEAL_KEY` are read if both are set. */
  key?: string;
  /** Where people reach `seal.handler`. Links point there, and passkeys are bound to its host name. */
  url?: string;
  /** After this many days, results, arguments and audit records are removed. By default they are kept. */
  retentionDays?: number;
  /** A shared approval service, or `false` for the embedded one. The default depends on `CALLSEAL_*` variables. */
  service?: ServiceSettings | false;
  /** Whom a run is for, from its `configurable` and `context`. With this set, a call that has no user is refused. */
  user?: UserOption;
  /** Run on untrusted output, beside the built-in ones. Their findings can only tighten. */
  scanners?: readonly Scanner[];
  /** Values by name. The model gets handles, which become values only where the policy's `secrets` allow. */
  secrets?: Readonly<Record<string, SecretOption>>;
  /** `false` stops looking for keys, tokens and passwords in tool output. The values in `secrets` stay masked. */
  redact?: boolean;
  /** Called once for each call that needs a person. The default prints the link to standard error. */
  onApproval?: (request: ApprovalRequest) => unknown;
  /** Where each request and each decision is posted, from an outbox in the store. */
  webhook?: WebhookOptions;
}

export const SEAL_OPTIONS = z
  .strictObject({
    policy: option("an object or a file's path", (value) => isText(value) || isObject(value)),
    mode: z.enum(["enforce", "observe"]),
    home: text("a folder's path"),
    name: text("a project's name"),
    database: text("a postgres:// URL"),
    key: text("the line that `callseal keygen` prints"),
    url: siteUrl,
    retentionDays: wholeNumber(1, 36_500),
    service: option(
      "an object with url, apiKey and agentKey, or false",
      (value) => value === false || isObject(value),
    ),
    scanners: option(
      "a list of functions",
      (value) => Array.isArray(value) && value.every((each) => typeof each === "function"),
    ),
    secrets: option("an object of values by name", (value) => isObject(value) && !Array.isArray(value)),
    redact: z.boolean(),
    user: callback(),
    onApproval: callback(),
    webhook: z.strictObject({ url: z.string(), secret: z.string() }),
  } satisfies Record<keyof SealOptions, z.ZodType>)
  .partial();

/** Those that an agent's options can hold too. There, `name` is LangChain's name for the agent. */
export const SEAL_OPTION_NAMES: readonly string[] = Object.keys(SEAL_OPTIONS.shape).filter(
  (key) => key !== "name",
);

export const EXPLAIN_OPTIONS = z
  .strictObject({
    user: option("an object with an id", (value) => isText(Object(value).id)),
    thread: option("a thread's id", (value) => isText(value) || typeof value === "number"),
  })
  .partial();

export const CONFIRM_OPTIONS = z
  .strictObject({
    user: z.unknown(),
    edit: option("an object of new values by argument", (value) => isObject(value) && !Array.isArray(value)),
  })
  .partial();

export const REJECT_OPTIONS = z
  .strictObject({
    user: z.unknown(),
    reason: option(
      "text of at most 2000 characters",
      (value) => typeof value === "string" && value.length <= 2000,
    ),
  })
  .partial();

export const UNTRUSTED_OPTIONS = z
  .strictObject({
    source: text('where the text is from, such as "an incoming mail"'),
    trust: option("a list of text", (value) => Array.isArray(value) && value.every(isText)),
  })
  .partial();

export const PENDING_OPTIONS = z
  .strictObject({ thread: EXPLAIN_OPTIONS.shape.thread, user: z.unknown() })
  .partial();

export const WAIT_OPTIONS = z
  .strictObject({ signal: option("an AbortSignal", (value) => value instanceof AbortSignal) })
  .partial();
