// The one bridge from a LangChain tool call to the gate. Every way in goes through `guardCall`.
import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { ToolRunnableConfig } from "@langchain/core/tools";
import { isGraphBubbleUp } from "@langchain/langgraph";
import type { Repair } from "../../audit/events.js";
import { CallSecrets } from "../../content/secrets/call-secrets.js";
import { CallsealError } from "../../errors.js";
import type { Outcome } from "../../gate/call.js";
import { isPlainObject, type Snapshot, snapshot } from "../../gate/check/arguments.js";
import { Refusal } from "../../gate/refusal.js";
import { coerce } from "../../gate/repair/coerce.js";
import { doubtAbout, type RepairRule, repairOf } from "../../gate/repair/rules.js";
import type { Rule } from "../../policy/index.js";
import { inTaskOf } from "../ambient.js";
import { refuseUnguardedSubagents } from "../delegation.js";
import { malformed, repairsBehind } from "../model/repair.js";
import { lateRefusal, refusalMessage, refuse, unguardedReply } from "../refusals.js";
import { bindRule } from "../rule-of.js";
import { inputSchemaOf, refuseKnownValues, refuseMisnamed, refuseUndeclared } from "../screen.js";
import { bindSecrets, resolvesHandles } from "../secrets-of.js";
import type { GraphCall, Reply, SealContext } from "../types.js";
import { ToolOutput } from "./output.js";
import { pauseFor } from "./pause.js";
import { ruleFor } from "./rule-for.js";
import { type GuardableTool, guardable, runTool } from "./run-tool.js";
import { standIn } from "./with-policy.js";
import { workOf } from "./work-tool.js";

interface Admitted {
  rule: Rule;
  target: GuardableTool;
  repairs: RepairRule[];
}

function admit({ policy, reachesSubagents }: SealContext, { tool, toolCall, place }: GraphCall): Admitted {
  if (!tool)
    throw new Refusal("unknown_tool", "There is no tool of that name. Use one that you were offered.");
  if (!reachesSubagents) refuseUnguardedSubagents(tool);
  const rule = ruleFor(policy, tool);
  if (rule) {
    const target = guardable(tool);
    return {
      rule,
      target,
      repairs: repairsBehind(place.history.messages, toolCall, { rule, schema: target.schema }),
    };
  }
  const { reason, message } = policy.decide(tool.name, toolCall.args);
  throw new Refusal(reason, message);
}

/** Stands where the tool's own code would: after every middleware and the schema, before any stream. */
function passParsed(
  guard: SealContext,
  call: GraphCall,
  { rule, target }: Admitted,
  screened: { input: Snapshot; task: string; repair: Repair | undefined },
  ...[parsed, runManager, config]: [unknown, CallbackManagerForToolRun?, ToolRunnableConfig?]
): Promise<Outcome> {
  const { place } = call;
  // A tool that takes one string is shown to the model, and to the policy, as taking `input`.
  const named = isPlainObject(parsed);
  const args = named ? parsed : { input: parsed };
  refuseMisnamed(rule, target.schema, parsed);
  const secrets = new CallSecrets(guard.vault, rule, resolvesHandles(target));
  return guard.gate.pass({
    thread: place.thread,
    history: place.history,
    task: screened.task,
    tool: target.name,
    audience: place.audience,
    scope: place.scopeIn(call.config),
    rule,
    secrets,
    repair: screened.repair,
    input: screened.input,
    args,
    signal: config?.signal,
    pause: pauseFor(call.config, screened.task),
    isPause: isGraphBubbleUp,
    work: workOf(target),
    outputOf: (content) => new ToolOutput(content),
    run(final, signal) {
      bindRule(signal, rule);
      bindSecrets(signal, secrets);
      return runTool(target, named ? final : final.input, runManager, { ...config, signal }, secrets);
    },
    decode: (encoded) => ToolOutput.decode(encoded, call.toolCall.id ?? ""),
  });
}

/** Runs LangChain's own `invoke`, with the gate where the tool's code was. */
async function invokeThroughGate(
  guard: SealContext,
  call: GraphCall,
  admitted: Admitted,
  input: ToolCall,
  config: ToolRunnableConfig | undefined,
): Promise<unknown> {
  const { rule, target, repairs: earlier } = admitted;
  let passing: Promise<Outcome> | undefined;
  let outcome: Outcome | undefined;
  let result: unknown;
  try {
    const given = snapshot(input.args, rule.maxInputBytes);
    const task = call.place.taskFor(given.hash, config);
    refuseKnownValues(guard.vault, input.args);
    refuseUndeclared(target.schema, input.args);
    const args = coerce(input.args, inputSchemaOf(target.schema)) as ToolCall["args"];
    const repairs: RepairRule[] = args === input.args ? earlier : [...earlier, "coercion"];
    const doubt = doubtAbout(repairs, rule);
    if (doubt) throw malformed(doubt);
    const _call: GuardableTool["_call"] = async (...inner) => {
      passing = passParsed(
        guard,
        call,
        admitted,
        { task, input: given, repair: repairOf(repairs) },
        ...inner,
      );
      outcome = await passing;
      // Thrown, so that streams and tracers show the call as failed.
      if ("refusal" in outcome) throw outcome.refusal;
      const output = outcome.output as ToolOutput;
      const content = output.deliver();
      return target.responseFormat === "content_and_artifact" ? [content, output.artifact] : content;
    };
    result = await standIn(target, { _call }).invoke(
      args === input.args ? input : { ...input, args },
      config,
    );
  } catch (error) {
    if (isGraphBubbleUp(error) || config?.signal?.aborted) throw error;
    if (outcome && "refusal" in outcome) return refusalMessage(call, outcome.refusal);
    return passing
      ? refusalMessage(call, lateRefusal(rule, outcome !== undefined, error))
      : refuse(guard, call, error);
  }
  if (outcome) return result;
  throw new CallsealError(
    "gate_bypassed",
    `"${target.name}" answered without the gate. It must not override call().`,
  );
}

/** Hands `proceed` a stand-in for the tool, which runs only what the gate lets through. */
export async function guardCall(
  guard: SealContext,
  call: GraphCall,
  proceed: (guarded: GuardableTool) => Promise<Reply>,
): Promise<Reply> {
  let admitted: Admitted;
  try {
    admitted = admit(guard, call);
  } catch (error) {
    return refuse(guard, call, error);
  }
  let reached = false;
  let paused: unknown;

  async function invoke(input: ToolCall, config?: ToolRunnableConfig): Promise<unknown> {
    reached = true;
    if (paused) throw paused;
    try {
      return await inTaskOf(call.config ?? {}, () => invokeThroughGate(guard, call, admitted, input, config));
    } catch (error) {
      if (isGraphBubbleUp(error)) paused = error;
      throw error;
    }
  }

  // Inner middleware that catches every error must not turn a pause into an answer, or into another error.
  const reply = await proceed(standIn(admitted.target, { invoke })).finally(() => {
    if (paused) throw paused;
  });
  return reached ? reply : unguardedReply(guard, call, reply);
}
