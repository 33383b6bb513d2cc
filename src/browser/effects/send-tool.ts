import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { builtin, type Call } from "../../tools/builtin.js";
import type { Outbox } from "./outbox.js";

/** `afterwards` waits for the page, and reads it. */
export function sendTool(
  outbox: Outbox,
  afterwards: (call: Call) => Promise<string>,
): StructuredToolInterface {
  return builtin({
    name: "browser_send",
    description:
      "Sends one request that the page made and that is held, and reads the page. Copy its line exactly.",
    args: { id: z.string(), method: z.string(), url: z.string(), body: z.string() },
    // It names no `urls`: the proxy checks the host, and a list of hosts does not confine what is done on them.
    policy: { risk: "write", afterUntrusted: "passkey", summary: "Send {method} to {url}" },
    async run(asked, call) {
      await outbox.release(asked);
      return `Sent.\n${await outbox.look(call, afterwards)}`;
    },
  });
}
