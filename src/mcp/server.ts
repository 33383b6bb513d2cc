import { z } from "zod";
import { checkOptions, option, webUrl } from "../check-options.js";
import { CallsealError } from "../errors.js";
import { RISKS, type Risk } from "../policy/types.js";
import type { SandboxOptions } from "../runners/sandbox/options.js";

export interface StdioServer {
  command: string;
  args?: readonly string[];
  /** The variables that the server inherits, by name. Besides `PATH`, it gets no others. */
  env?: readonly string[];
  /** Runs the server in the sandbox, with no network. */
  sandbox?: SandboxOptions;
}

export interface HttpServer {
  url: string;
  headers?: Record<string, string>;
  /** The MCP SDK's `OAuthClientProvider`, or its `AuthProvider` with a `token()` method. */
  authProvider?: { tokens(): unknown } | { token(): unknown };
}

export type McpServer = (StdioServer | HttpServer) & {
  /** No tool of this server runs above this risk, whatever the policy says. */
  maxRisk?: Risk;
};

const maxRisk = z.enum(RISKS).optional();
const stdioServer = z.strictObject({
  command: z.string().regex(/^[^=-][^=]*$/, 'a program, with no "=" in it'),
  args: z.array(z.string()).optional(),
  env: z.array(z.string().regex(/^[A-Za-z_]\w*$/, "a variable's name")).optional(),
  sandbox: z.looseObject({}).optional(),
  maxRisk,
});
const httpServer = z.strictObject({
  url: webUrl(),
  headers: z.record(z.string(), z.string()).optional(),
  authProvider: option("an OAuth client provider, or an object with a token() method", (value) =>
    ["tokens", "token"].some((method) => typeof Object(value)[method] === "function"),
  ).optional(),
  maxRisk,
});

/** A tool is named `server_tool`. With no underscore in a server's name, two servers cannot share a tool's. */
const SERVER_NAME = /^[a-z][a-z0-9-]{0,31}$/;

export function checkServer(name: string, server: McpServer): void {
  if (!SERVER_NAME.test(name)) {
    throw new CallsealError(
      "invalid_option",
      `The MCP server name "${name}" must start with a letter, and be up to 32 of a-z, 0-9 and "-".`,
    );
  }
  checkOptions<unknown>(
    `The MCP server "${name}"`,
    "url" in Object(server) ? httpServer : stdioServer,
    server,
  );
}
