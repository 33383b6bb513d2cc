import { resolve } from "node:path";
import { z } from "zod";
import { callback, checkOptions, isText, option } from "../../check-options.js";
import { CallsealError } from "../../errors.js";
import { isInlineKey } from "../../store/key-file.js";
import { isLoopback } from "./route.js";

/** How to reach a shared service. What is left out is read from `CALLSEAL_*`, then `FORTSIGNAL_*`, variables. */
export interface ServiceSettings {
  /** `CALLSEAL_URL`, or `FORTSIGNAL_BASE_URL`. */
  url?: string;
  /** `CALLSEAL_API_KEY`. */
  apiKey?: string;
  /** `CALLSEAL_AGENT_KEY`: the path of the agent's key file, or the key itself: that file's text, or its `privateKey`. */
  agentKey?: string;
  /** `CALLSEAL_AGENT_ID`. The default is the key file's. */
  agentId?: string;
  /** `CALLSEAL_SOURCE`, for a delegation's `allowedFromSources`. */
  source?: string;
  /** `CALLSEAL_SERVICE_PUBLIC_KEY`. Receipts must be signed by it. The default is the key that the service publishes. */
  publicKey?: string;
  /** How long one operation is retried for. The default is 10,000. */
  deadlineMs?: number;
  /** `CALLSEAL_ALLOW_HTTP=1`. Lets the API key and arguments travel unencrypted beyond this machine. */
  allowHttp?: boolean;
  /** `CALLSEAL_PROXY`. A proxy's URL, used even for loopback, or `false` for none. The default follows `HTTPS_PROXY`. */
  proxy?: string | false;
}

export type ResolvedService = ServiceSettings &
  Required<Pick<ServiceSettings, "url" | "apiKey" | "agentKey" | "deadlineMs">>;

const FORTSIGNAL_URL = "https://api.fortsignal.com";
const SERVICE_OPTION = z.object({
  service: z
    .strictObject({
      url: z.string(),
      apiKey: z.string(),
      agentKey: z.string(),
      agentId: z.string(),
      source: z.string(),
      publicKey: z.string(),
      deadlineMs: z.number().min(1).max(600_000),
      allowHttp: z.boolean(),
      proxy: option("a URL, or false", (value) => value === false || isText(value)),
      // So that a testService can be passed as it is.
      close: callback(),
    } satisfies Record<keyof ServiceSettings | "close", z.ZodType>)
    .partial(),
});

function bad(problem: string): CallsealError {
  return new CallsealError("invalid_option", `The option "service" ${problem}.`);
}

function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function checkedUrl(text: string, allowHttp: boolean): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw bad("needs a url that starts with https:// or http://");
  if (url.protocol === "http:" && !isLoopback(url) && !allowHttp) {
    throw bad("would send its API key unencrypted. Use https, or set allowHttp on a network that you trust");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** Undefined means the embedded service. Half a configuration is an error, never a quiet fall back to it. */
export function resolveService(given: ServiceSettings | undefined): ResolvedService | undefined {
  if (given) checkOptions("createSeal", SERVICE_OPTION, { service: given });
  const either = (name: string): string | undefined =>
    variable(`CALLSEAL_${name}`) ?? variable(`FORTSIGNAL_${name}`);
  const apiKey = given?.apiKey ?? either("API_KEY");
  // Only a key that is FortSignal's own is ever sent to its default address.
  const fallback = apiKey && apiKey === variable("FORTSIGNAL_API_KEY") ? FORTSIGNAL_URL : undefined;
  const url = given?.url ?? variable("CALLSEAL_URL") ?? variable("FORTSIGNAL_BASE_URL") ?? fallback;
  const agentKey = given?.agentKey ?? either("AGENT_KEY");
  if (!given && !url && !apiKey && !agentKey) return undefined;
  if (!url) throw bad("needs a url, or CALLSEAL_URL");
  if (!apiKey || !/^[!-~]+$/.test(apiKey)) throw bad("needs an apiKey with no spaces, or CALLSEAL_API_KEY");
  if (!agentKey) {
    const instead = variable("FORTSIGNAL_USER_ID")
      ? `. FORTSIGNAL_USER_ID is not read: a policy's "approvers" name the people who sign`
      : "";
    throw bad(`needs the key file's path or text in agentKey, or CALLSEAL_AGENT_KEY${instead}`);
  }
  return {
    url: checkedUrl(url, given?.allowHttp ?? variable("CALLSEAL_ALLOW_HTTP") === "1"),
    apiKey,
    agentKey: isInlineKey(agentKey) ? agentKey : resolve(agentKey),
    agentId: given?.agentId ?? either("AGENT_ID"),
    source: given?.source ?? either("SOURCE"),
    publicKey: given?.publicKey ?? variable("CALLSEAL_SERVICE_PUBLIC_KEY"),
    deadlineMs: given?.deadlineMs ?? 10_000,
    proxy: given?.proxy ?? variable("CALLSEAL_PROXY"),
  };
}
