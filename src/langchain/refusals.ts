// Answers and records a call that does not reach the gate's pipeline, or that the pipeline refuses.
import { ToolMessage } from "@langchain/core/messages";
import { ToolInputParsingException } from "@langchain/core/tools";
import { isInstance } from "../builds.js";
import { textBudget } from "../content/bound.js";
import type { Vault } from "../content/secrets/vault.js";
import { CallsealError } from "../errors.js";
import { type Snapshot, snapshot } from "../gate/check/arguments.js";
import { keptUnlisted } from "../gate/record/logged-args.js";
import { Refusal, UNKNOWN_OUTCOME_ADVICE } from "../gate/refusal.js";
import type { Rule } from "../policy/index.js";
import { printable } from "../visible.js";
import { refuseKnownValues } from "./screen.js";
import type { GraphCall, Reply, SealContext } from "./types.js";

const MAX_NAME_LENGTH = 200;
const MAX_HASHED_BYTES = 1_000_000;
const MAX_SCHEMA_ERROR_BYTES = 4000;

export function refusalMessage({ toolCall }: GraphCall, { code, message }: Refusal): ToolMessage {
  return new ToolMessage({
    status: "error",
    name: toolCall.name,
    tool_call_id: toolCall.id ?? "",
    content: `[${code}] ${message}`,
    metadata: { callseal: { code } },
  });
}

/** With a hash of arguments that hold a secret, anyone could test guesses of it. */
function snapshotIfHarmless(vault: Vault, args: unknown): Snapshot | undefined {
  try {
    refuseKnownValues(vault, args);
    return snapshot(args, MAX_HASHED_BYTES);
  } catch {
    return undefined;
  }
}

export async function refuse(
  { gate, vault }: SealContext,
  call: GraphCall,
  error: unknown,
): Promise<ToolMessage> {
  const { place, toolCall } = call;
  const tool = vault.knownRedactor
    .text(String(call.tool?.name ?? toolCall.name))
    .slice(0, MAX_NAME_LENGTH)
    .toWellFormed();
  const name = { thread: place.thread, task: place.task(), tool };
  const args = snapshotIfHarmless(vault, toolCall.args);
  // Kept, so that `policy diff` can tell what a new entry for the tool would have done.
  const unlisted = args && error instanceof Refusal && error.code === "no_policy";
  const kept = unlisted ? keptUnlisted(tool, args.json, vault) : undefined;
  return refusalMessage(call, await gate.refuse(name, schemaRefusal(error) ?? error, args?.hash, kept));
}

/** For an error from LangChain's side of a call that may have run: a callback's, or the tool's own `timeout`. */
export function lateRefusal({ risk }: Rule, ran: boolean, error: unknown): Refusal {
  const cause = error instanceof Error ? ` (${printable(error.name, 100)})` : "";
  if (ran)
    return new Refusal("result_withheld", `This call ran, so do not repeat it. Its result was lost${cause}.`);
  if (risk === "read") return new Refusal("timeout", `The tool was cut short${cause}.`);
  return new Refusal("outcome_unknown", `The tool was cut short${cause}. ${UNKNOWN_OUTCOME_ADVICE}`);
}

function schemaRefusal(error: unknown): Refusal | undefined {
  if (!isInstance(error, ToolInputParsingException, "@langchain/core/tools")) return undefined;
  return new Refusal("invalid_arguments", textBudget(MAX_SCHEMA_ERROR_BYTES)(error.message));
}

/** Inner middleware may stop a call. A result that the guarded tool did not make means another tool ran. */
export async function unguardedReply(guard: SealContext, call: GraphCall, reply: Reply): Promise<Reply> {
  await refuse(guard, call, new Refusal("stopped_by_middleware", "Other middleware answered this call."));
  if (ToolMessage.isInstance(reply) && reply.status === "error") return reply;
  throw new CallsealError(
    "gate_bypassed",
    `Middleware after callseal answered "${call.tool?.name}" without the guarded tool. ` +
      "Put seal.middleware() last, or use createSecuredAgent.",
  );
}
