// The one bridge from a LangChain tool call to the gate. LangChain is handed a stand-in for the tool, whose `invoke`
// starts the pipeline, and whose inner method gives the pipeline's answer. So the gate judges the arguments that come
// out of every middleware and the schema, and streams and checkpoints get only what it has released.
import { type AIMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { ToolInputParsingException, type ToolRunnableConfig } from "@langchain/core/tools";
import { type Command, isGraphBubbleUp, isParentCommand } from "@langchain/langgraph";
import { isInstance } from "../../builds.js";
import { CallsealError } from "../../errors.js";
import type { Outcome, ParsedTool, Trust } from "../../gate/call.js";
import { admit } from "../../gate/check/admit.js";
import { Refusal, UNKNOWN_OUTCOME_ADVICE } from "../../gate/refusal.js";
import type { Rule } from "../../policy/index.js";
import { printable } from "../../visible.js";
import { askingIndex, CallIdentity } from "../call-id.js";
import { checkpointsOf, type SavedTasks } from "../checkpoints.js";
import { type Config, isResuming } from "../internals.js";
import { textsBehind } from "../model/repair.js";
import { stayPausedIfUnanswered } from "../parallel/unanswered.js";
import type { SealContext } from "../seal-context.js";
import { inTaskOf, requireThreadId, type Step } from "../step.js";
import { watchMemory } from "../trust/memory.js";
import { labelFor, labelReply, transcriptOf } from "../trust/provenance.js";
import { audienceOf, userOf, type Whose } from "../user.js";
import { ToolOutput } from "./output.js";
import { parse as parseSilently } from "./parse.js";
import { type CallPlace, depthOf, pauseFor, turnOf } from "./pause.js";
import { acceptedBy, inClientTerms, withDropped } from "./provider-arguments.js";
import { type GuardableTool, guardable, runTool } from "./run-tool.js";
import { schemaRefusal } from "./schema-errors.js";
import { describeTool, jobOf, maskTermsOf, resolvesHandles, standIn } from "./with-policy.js";

export type Reply = ToolMessage | Command;

type Proceed = (guarded: GuardableTool) => Reply | Promise<Reply>;

export interface GraphCall {
  /** Where untrusted content came from, if no message shows it. */
  unseenSource?: string;
  step: Step;
  toolCall: ToolCall;
  tool: { name: string } | undefined;
  /** Its place among the calls that share the step's task. */
  position: number;
  /** That of the task which can pause for it. A tool node gives each of its calls one. */
  config: Config;
  /** The turn's tasks, if a tool node keeps them itself and the graph does not. */
  tasks?: SavedTasks;
}

/** Hands `proceed` a stand-in for the tool, and labels the reply with who wrote it. */
export async function guardCall(seal: SealContext, call: GraphCall, proceed: Proceed): Promise<Reply> {
  requireThreadId(call.config);
  if (isResuming(call.config)) await stayPausedIfUnanswered(seal.gate, call.step, call.config, call.tasks);
  const guarded = new GuardedCall(seal, call);
  try {
    return guarded.label(await guarded.answer(proceed));
  } catch (error) {
    if (isParentCommand(error)) error.command = guarded.label(error.command);
    throw error;
  }
}

class GuardedCall {
  readonly #seal: SealContext;
  readonly #call: GraphCall;
  readonly #identity: CallIdentity;
  #unseenSource: string | undefined;
  readonly #place: CallPlace;
  #unmasked = false;
  #whose: Whose = { user: undefined };
  /** The least trust in anything that the tool has said. Middleware may invoke it more than once. */
  #trust: Trust | undefined;

  constructor(seal: SealContext, call: GraphCall) {
    this.#seal = seal;
    this.#call = call;
    this.#unseenSource = call.unseenSource;
    this.#identity = new CallIdentity(call.step, call.toolCall, call.position);
    const { messages } = call.step;
    const asked = (messages[askingIndex(messages)] as AIMessage | undefined)?.tool_calls ?? [];
    const index = call.position || asked.findIndex(({ id }) => id === call.toolCall.id);
    this.#place = { index, depth: depthOf(call.config), tasks: call.tasks };
  }

  label<Given extends Reply>(reply: Given): Given {
    const label = { ...labelFor(this.#trust, this.#whose.user), ...(this.#unmasked && { unmasked: true }) };
    return labelReply(reply, label, this.#call.toolCall.id, this.#call.step.messages);
  }

  async answer(proceed: Proceed): Promise<Reply> {
    const { gate, policy, reachesSubagents } = this.#seal;
    const { tool, config } = this.#call;
    if (isResuming(config)) this.#place.turn = await turnOf(this.#call.step, config, this.#place);
    if (!(await watchMemory(gate, config, this.#identity.thread))) this.#unseenSource = "long-term memory";
    this.#whose = await userOf(this.#seal, this.#call.step);
    let rule: Rule;
    let target: GuardableTool;
    try {
      if (tool && !reachesSubagents) refuseUnguardedSubagents(tool);
      rule = admit(policy, tool && describeTool(tool));
      target = guardable(tool as object);
      this.#unmasked = !rule.redact;
    } catch (error) {
      return this.#refuse(error);
    }

    let reached = false;
    let paused: unknown;
    const invoke = async (input: ToolCall, toolConfig?: ToolRunnableConfig): Promise<unknown> => {
      reached = true;
      if (paused) throw paused;
      try {
        return await inTaskOf(config ?? {}, () => this.#invoke(rule, target, input, toolConfig));
      } catch (error) {
        if (isGraphBubbleUp(error)) paused = error;
        throw error;
      }
    };
    // Inner middleware that catches every error must not turn a pause into an answer, or into another error.
    let reply: Reply;
    try {
      reply = await proceed(standIn(target, { invoke }));
    } catch (error) {
      throw paused ?? error;
    }
    if (paused) throw paused;
    if (reached) return reply;
    // Inner middleware may stop a call. A result that the guarded tool did not make means that another tool ran.
    await this.#refuse(new Refusal("stopped_by_middleware", "Other middleware answered this call."));
    if (ToolMessage.isInstance(reply) && reply.status === "error") return reply;
    throw new CallsealError(
      "gate_bypassed",
      `Middleware after callseal answered "${target.name}" without the guarded tool. ` +
        "Put seal.middleware() last, or use createSecuredAgent.",
    );
  }

  async #invoke(
    rule: Rule,
    target: GuardableTool,
    input: ToolCall,
    config?: ToolRunnableConfig,
  ): Promise<unknown> {
    const [identity, { step, toolCall, config: pausing }] = [this.#identity, this.#call];
    const { user, noUser } = this.#whose;
    let invoked: Promise<unknown> | undefined;
    let parsed = false;
    let task = "";
    let edited: unknown;

    // The pipeline and LangChain's own `invoke` take turns:
    // 1. The pipeline starts (`passing`), and calls `parse` once the raw arguments are checked.
    // 2. `parse` starts `invoke` (`invoked`), which runs the schema, reaches `_call`, and waits there.
    // 3. The pipeline goes on with the parsed arguments, and runs the tool's real code if it may.
    // 4. `_call` returns the pipeline's outcome, and `invoke` makes a message of it.
    const parse = (args: unknown): Promise<ParsedTool> =>
      new Promise((resolve, reject) => {
        const _call: GuardableTool["_call"] = async (final, runManager, inner) => {
          parsed = true;
          const run: ParsedTool["run"] = (...given) => {
            // A tool can read its call from its config, too.
            const told = edited ? { ...inner, toolCall: { ...input, args: edited } } : inner;
            return runTool(target, runManager, told as typeof inner, ...given);
          };
          resolve({ args: withDropped(target, args, final), signal: inner?.signal, run });
          return resultOf(target, await passing);
        };
        invoked = standIn(target, { _call }).invoke(args === input.args ? input : { ...input, args }, config);
        invoked.then(
          () => parsed || reject(new Refusal("unguardable_tool", "This tool answered without the gate.")),
          (error: unknown) =>
            reject(
              isInstance(error, ToolInputParsingException)
                ? schemaRefusal(error.message, args, acceptedBy(target))
                : error,
            ),
        );
      });

    const passing: Promise<Outcome> = this.#seal.gate.pass({
      id: toolCall.id,
      thread: identity.thread,
      task: identity.task,
      tool: target.name,
      rule,
      user,
      noUser,
      given: inClientTerms(target, input.args),
      texts: () => textsBehind(step.messages, toolCall),
      schema: () => acceptedBy(target),
      parse,
      parseEdited(args) {
        edited = args;
        return parseSilently(target, args);
      },
      async nameFor(inputHash) {
        const name = await identity.nameFor(inputHash, config, !rule.unconditional);
        task = name.task;
        return name;
      },
      transcript: transcriptOf(step, step.messages, toolCall),
      unseenSource: this.#unseenSource,
      caller: step.caller,
      run: step.run.id,
      audience: audienceOf(identity.audience, user),
      scope: identity.scopeIn(pausing),
      signal: config?.signal,
      checkpoints: checkpointsOf(step),
      pause: pauseFor(step, pausing, this.#place, user !== undefined, () => task),
      job: jobOf(target),
      resolvesHandles: resolvesHandles(target),
      maskTerms: maskTermsOf(target),
      outputOf: (content) => new ToolOutput(content),
      decode: (encoded) => ToolOutput.decode(encoded, toolCall.id ?? ""),
      isPause: isGraphBubbleUp,
    });

    const outcome = await passing;
    if (
      outcome.kind !== "rethrow" &&
      outcome.trust &&
      this.#trust !== "untrusted" &&
      (outcome.trust !== "trusted" || !this.#trust)
    )
      this.#trust = outcome.trust;
    try {
      const result = await (invoked ?? resultOf(target, outcome));
      if (parsed) return result;
    } catch (error) {
      if (isGraphBubbleUp(error) || config?.signal?.aborted) throw error;
      return this.#replyOf(outcome.kind === "refusal" ? outcome.refusal : lateRefusal(rule, outcome, error));
    }
    throw new CallsealError(
      "gate_bypassed",
      `"${target.name}" answered without the gate. It must not override call().`,
    );
  }

  async #refuse(error: unknown): Promise<ToolMessage> {
    const [{ thread, task }, { tool, toolCall }] = [this.#identity, this.#call];
    const name = { thread, task, tool: String(tool?.name ?? toolCall.name), user: this.#whose.user };
    return this.#replyOf(await this.#seal.gate.refuse(name, toolCall.args, error));
  }

  #replyOf({ code, message }: Refusal): ToolMessage {
    const { name, id = "" } = this.#call.toolCall;
    const content = `[${code}] ${message}`;
    return new ToolMessage({
      status: "error",
      name,
      tool_call_id: id,
      content,
      metadata: { callseal: { code } },
    });
  }
}

/** What the tool's own code would have given. A refusal is thrown, so that streams and tracers show a failure. */
function resultOf({ responseFormat }: GuardableTool, outcome: Outcome): unknown {
  if (outcome.kind !== "output") throw outcome.kind === "refusal" ? outcome.refusal : outcome.error;
  const output = outcome.output as ToolOutput;
  const content = output.deliver();
  return responseFormat === "content_and_artifact" ? [content, output.artifact] : content;
}

/** For an error from LangChain's side of a call that may have run: a callback's, or the tool's own `timeout`. */
function lateRefusal({ risk }: Rule, outcome: Outcome, error: unknown): Refusal {
  const cause = error instanceof Error ? ` (${printable(error.name, 100)})` : "";
  if (outcome.kind === "output")
    return new Refusal("result_withheld", `This call ran, so do not repeat it. Its result was lost${cause}.`);
  if (risk === "read") return new Refusal("timeout", `The tool was cut short${cause}.`);
  return new Refusal("outcome_unknown", `The tool was cut short${cause}. ${UNKNOWN_OUTCOME_ADVICE}`);
}

/** deepagents' tools start a subagent that the parent's middleware does not reach. */
function refuseUnguardedSubagents({ name, schema }: { name: string; schema?: unknown }): void {
  const startsOne =
    name === "task" ? "subagent_type" in Object(Object(schema).shape) : name === "start_async_task";
  if (!startsOne) return;
  throw new Refusal(
    "unguardable_tool",
    "The subagent would run with no gate, so it was not started. The agent's author must use " +
      'createSecuredDeepAgent from "callseal/deepagents" in place of createDeepAgent.',
  );
}
