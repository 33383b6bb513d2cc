// What a tool may do once untrusted content is in the conversation.
import { argumentValues, withoutOptionalMark } from "../../verify/arguments.js";
import type { AfterUntrusted, Runner, ToolPolicy } from "../types.js";
import { isJail } from "./isolation.js";
import { pinTest } from "./pins.js";

const MAX_DESTINATIONS = 1000;

export interface Destination {
  argument: string;
  /** Undefined for what no message could hold: an object, one destination too many, or none at all. */
  value: string | undefined;
  pinned: boolean;
}

export interface UntrustedTerms {
  trustedOutput: boolean;
  afterUntrusted: AfterUntrusted;
  /** Nothing confines the tool, and its policy does not say what it needs. */
  asksByDefault: boolean;
  escalateTo: "confirm" | "passkey";
  /** Whether the policy bounds what a call can reach, whoever chose its arguments. */
  confined: boolean;
  /** Who would receive something from a call that `allow` has passed. */
  destinationsOf(args: unknown): Destination[];
}

function reachesAnyHost({ allowedDomains }: ToolPolicy): boolean {
  return allowedDomains?.includes("*") ?? false;
}

function isConfined(tool: ToolPolicy, runner: Runner): boolean {
  if (isJail(runner)) return !reachesAnyHost(tool);
  return Boolean(tool.paths || (tool.urls && !reachesAnyHost(tool)) || destinationNames(tool).length > 0);
}

/** A URL on any host can carry anything to anyone, so it counts as a destination. */
function destinationNames(tool: ToolPolicy): string[] {
  const open = reachesAnyHost(tool) && tool.afterUntrusted !== "allow" ? (tool.urls ?? []) : [];
  return [...new Set([...(tool.destinations ?? []), ...open].map(withoutOptionalMark))];
}

export function compileUntrusted(tool: ToolPolicy, runner: Runner): UntrustedTerms {
  const named = destinationNames(tool).map((name) => [name, pinTest(tool, name)] as const);
  const required = tool.destinations?.find((name) => !name.endsWith("?"));
  const confined = isConfined(tool, runner);
  const harmless = confined || (tool.risk === "read" && !reachesAnyHost(tool));
  return {
    confined,
    trustedOutput: tool.trustedOutput ?? false,
    afterUntrusted: tool.afterUntrusted ?? (harmless ? "allow" : "passkey"),
    asksByDefault: !tool.afterUntrusted && !harmless,
    escalateTo: tool.escalateTo ?? "passkey",
    destinationsOf(args) {
      const found = named.flatMap(([argument, isPinned]): Destination[] => {
        const values = [...new Set(argumentValues(args, argument).flat())];
        const unreadable = { argument, value: undefined, pinned: false };
        if (values.length > MAX_DESTINATIONS) return [unreadable];
        return values
          .filter((value) => value !== undefined && value !== null && value !== "")
          .map((value) =>
            typeof value === "string" || Number.isFinite(value)
              ? { argument, value: String(value), pinned: isPinned(value as string | number, args) }
              : unreadable,
          );
      });
      // With nobody named, the tool picks a default that nobody checked, such as the sender of the last mail.
      return found.length > 0 || !required
        ? found
        : [{ argument: required, value: undefined, pinned: false }];
    },
  };
}
