import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import type { RunnableConfig, RunnableToolLike } from "@langchain/core/runnables";
import {
  isRunnableToolLike,
  type StructuredToolInterface,
  type ToolRunnableConfig,
  tool,
} from "@langchain/core/tools";
import { isParentCommand } from "@langchain/langgraph";
import type { CallSecrets } from "../../content/secrets/call-secrets.js";
import { ChunkRedactor } from "../../content/secrets/chunks.js";
import { Refusal } from "../../gate/refusal.js";
import type { RunningTool } from "../../gate/run/caller.js";
import { extended } from "../../platform/extended.js";
import { givesUpOnAbort, withAmbientConfig } from "../internals.js";
import { earlierIn } from "../secrets/masked-result.js";
import { InnerRunMask } from "../secrets/masked-runs.js";
import { MaskedWriter, type Writer } from "../secrets/masked-writer.js";
import { ToolOutput } from "./output.js";
import { namingCaller } from "./running.js";

/** A tool with the inner method that LangChain calls once the arguments are parsed. */
export interface GuardableTool extends StructuredToolInterface {
  responseFormat?: string;
  _call(args: unknown, runManager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): Promise<unknown>;
}

/** The gate stands inside LangChain's `invoke`, which is defined where `call` first is. Another could skip it. */
function hasStandardInvoke(candidate: object): boolean {
  let standard: unknown;
  for (let link = candidate; link; link = Object.getPrototypeOf(link)) {
    if (Object.hasOwn(link, "call")) standard = Reflect.get(link, "invoke");
  }
  return standard !== undefined && standard === Reflect.get(candidate, "invoke");
}

/** Adapts what `runnable.asTool()` makes. */
function fromRunnable({ name, description, schema, bound }: RunnableToolLike): GuardableTool {
  const run = (args: unknown, config: ToolRunnableConfig): Promise<unknown> => {
    // The runnable would unwrap these, and run inner arguments that nobody judged.
    if (Object(args).type === "tool_call") throw new Error('The argument "type" cannot be "tool_call".');
    return bound.invoke(args, config);
  };
  return tool(run, { name, description, schema: schema as never }) as unknown as GuardableTool;
}

export function guardable(candidate: object): GuardableTool {
  if ("_call" in candidate && hasStandardInvoke(candidate)) return candidate as GuardableTool;
  if (isRunnableToolLike(candidate)) return fromRunnable(candidate);
  throw new Refusal(
    "unguardable_tool",
    "This tool cannot be guarded. Its author must build it with tool(), and not override invoke().",
  );
}

function isGenerator(value: unknown): value is AsyncGenerator {
  return typeof (value as AsyncGenerator | undefined)?.next === "function";
}

/** A generator does its work as it is read, so it is read here, inside the claim and the time limit. */
async function drain(
  generator: AsyncGenerator,
  runManager: CallbackManagerForToolRun | undefined,
  signal: AbortSignal | undefined,
  secrets: CallSecrets,
): Promise<unknown> {
  const chunks = new ChunkRedactor(secrets);
  const emit = async (ready: unknown[]): Promise<void> => {
    for (const chunk of ready) await runManager?.handleToolEvent(chunk);
  };
  try {
    for (;;) {
      const step = await generator.next();
      signal?.throwIfAborted();
      if (step.done) return step.value;
      await emit(chunks.push(step.value));
    }
  } finally {
    if (!signal?.aborted) await emit(chunks.flush());
    await generator.return?.(undefined);
  }
}

type ToolConfig = ToolRunnableConfig & {
  writer?: Writer;
  config?: object;
  state?: unknown;
  toolCallId?: string;
};

export async function runTool(
  target: GuardableTool,
  runManager: CallbackManagerForToolRun | undefined,
  given: ToolConfig | undefined,
  args: unknown,
  signal: AbortSignal,
  running: RunningTool,
): Promise<ToolOutput> {
  const { runName, toolCall, toolCallId, state, config: _unmasked, ...config } = given ?? {};
  config.signal = signal;
  const { secrets } = running.call;
  const stream: Writer | undefined = config.writer ?? config.configurable?.writer;
  const writer = stream && new MaskedWriter(secrets, stream);
  const writing = writer && { writer: writer.write };
  const caller = namingCaller(running, signal);
  const handOn = <Given extends RunnableConfig>(given: Given): Given =>
    Object.assign({}, given, writing, { configurable: { ...given.configurable, ...writing, ...caller } });
  const inner = secrets.delivers ? new InnerRunMask(secrets, handOn) : undefined;
  // This goes on to whatever the tool invokes, so it leaves out what belongs to this call alone.
  const ambient = inner?.config(config) ?? handOn(config);
  const own = { runName, toolCall, toolCallId, state, config: ambient };
  const masked = extended(ambient, own);
  if (givesUpOnAbort(target)) masked.signal = undefined;
  try {
    const made = await withAmbientConfig(ambient, async () => {
      const returned = await target._call(
        args,
        (runManager && inner?.manager(runManager)) ?? runManager,
        masked,
      );
      return isGenerator(returned) ? drain(returned, runManager, signal, secrets) : returned;
    });
    // Once bytes are JSON, they are a list of numbers in which no secret can be seen.
    const outputOf = (content: unknown, artifact?: unknown): ToolOutput =>
      new ToolOutput(
        content instanceof Uint8Array ? secrets.redactor.deep(content) : content,
        artifact,
        false,
        earlierIn(state),
      );
    if (target.responseFormat !== "content_and_artifact") return outputOf(made);
    if (Array.isArray(made) && made.length === 2) return outputOf(made[0], made[1]);
    throw new Error('The tool\'s response format is "content_and_artifact", but it did not return a pair.');
  } catch (error) {
    if (isParentCommand(error)) return new ToolOutput(error.command, undefined, true, earlierIn(state));
    throw error;
  } finally {
    writer?.end();
  }
}
