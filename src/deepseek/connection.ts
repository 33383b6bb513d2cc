import { CallsealError } from "../errors.js";

export interface ConnectionOptions {
  /** Defaults to `DEEPSEEK_API_KEY`. */
  apiKey?: string;
  /** Defaults to `DEEPSEEK_BASE_URL`, then to DeepSeek's own address. */
  baseURL?: string;
}

export interface Connection {
  apiKey: string;
  /** With no trailing slash, `/v1` or `/beta`, so that any of the API's paths can follow it. */
  baseURL: string;
}

export function resolveConnection(options: ConnectionOptions = {}): Connection {
  const apiKey = (options.apiKey ?? process.env.DEEPSEEK_API_KEY)?.trim();
  if (!apiKey) {
    throw new CallsealError(
      "invalid_option",
      'DeepSeek needs an API key. Create one at https://platform.deepseek.com/api_keys, then run "export DEEPSEEK_API_KEY=<your key>" or pass "apiKey".',
    );
  }
  // Otherwise fetch would refuse the header, and quote the key in its error.
  if (!/^[!-~]+$/.test(apiKey)) {
    throw new CallsealError(
      "invalid_option",
      "The DeepSeek API key holds a space or a character that is not ASCII.",
    );
  }
  const address = options.baseURL ?? (process.env.DEEPSEEK_BASE_URL || "https://api.deepseek.com");
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new CallsealError(
      "invalid_option",
      '"baseURL" or DEEPSEEK_BASE_URL must be an http or https URL with no user, query or fragment.',
    );
  }
  return { apiKey, baseURL: url.href.replace(/(\/v1|\/beta)?\/?$/, "") };
}
