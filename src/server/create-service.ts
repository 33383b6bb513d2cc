import type { Hono } from "hono";
import { Lazy } from "../lazy.js";
import { checkWebhook, Webhooks } from "../service/approvals/webhook.js";
import type { Core } from "../service/core.js";
import { InFlight } from "../service/in-flight.js";
import { openCore } from "../service/open.js";
import { Retention } from "../service/retention.js";
import { inviteFirstAdministrator } from "../service/team/people.js";
import { serviceApp, unavailableApp } from "./app.js";
import { errorsOnly, jsonLines } from "./log.js";
import { createMetrics } from "./metrics.js";
import { type ServiceOptions, settingsOf } from "./options.js";

export type { ServiceOptions };

export interface Service {
  /** Pass `{ address }`, so that callers with no API key do not share one rate limit. */
  fetch(request: Request, caller?: object): Promise<Response>;
  /** While no administrator has a passkey: a one-time link that enrols one, in place of any earlier link. */
  firstAdministratorLink(name?: string): Promise<string | undefined>;
  /** Ends long polls, lets other requests finish, and closes the store. */
  close(): Promise<void>;
}

interface Running {
  core: Core;
  app: Hono;
  retention: Retention;
  webhooks: Webhooks | undefined;
}

const OUTBOX = "service";

/**
 * The approval service as a Web-standard handler. It throws on a bad option, and opens its store on first use.
 *
 * ```ts
 * const service = createService({ url: "https://example.com/approvals", database });
 * app.all("/approvals/*", (context) => service.fetch(context.req.raw));
 * ```
 */
export function createService(options: ServiceOptions): Service {
  const settings = settingsOf(options);
  const { maxBodyBytes, appOrigins, retentionDays, log = errorsOnly(jsonLines(process.stderr)) } = settings;
  const { origin, pathname } = new URL(settings.url);
  const base = pathname.replace(/\/+$/, "");
  const url = origin + base;
  const mount = { base: base || "/", metrics: createMetrics(log), log };
  if (settings.webhook) checkWebhook(settings.webhook);
  const inFlight = new InFlight();
  const running = new Lazy(async (): Promise<Running> => {
    const core = await openCore(settings);
    if (settings.webhook) core.calls.announceTo(OUTBOX);
    core.activity.follow();
    return {
      core,
      app: serviceApp(mount, { core, origin, url, maxBodyBytes, appOrigins }, settings.requestsPerSecond),
      retention: new Retention(core, retentionDays, log),
      webhooks:
        settings.webhook &&
        new Webhooks(core, settings.webhook, {
          outbox: OUTBOX,
          linkTo: (id) => `${url}/approve/${id}`,
          report: (error) => log({ level: "error", event: "webhook_failed", error }),
        }),
    };
  });

  async function close(): Promise<void> {
    const answered = inFlight.close();
    const opened = await running.ifOpen();
    opened?.core.requests.close();
    await Promise.all([answered, opened?.retention.close()]);
    await opened?.webhooks?.close();
    await opened?.core.close();
  }
  const closed = new Lazy(close);

  return {
    fetch: (request, caller = {}) =>
      inFlight
        .run(async () => (await running.get()).app.fetch(request, caller))
        .catch((error: unknown) => unavailableApp(mount, error).fetch(request, caller)),
    firstAdministratorLink: (name = "administrator") =>
      inFlight.run(async () => {
        const token = await inviteFirstAdministrator((await running.get()).core, name);
        return token && `${url}/enroll/${token}`;
      }),
    close: () => closed.get(),
  };
}
