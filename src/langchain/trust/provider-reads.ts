// Clients drop the evidence that a provider's own tool read a page, so a request that offered one counts as having
// used it. The request may be any graph's, so that is noted beside the messages until a gate asks.
import type { AIMessage } from "@langchain/core/messages";
import { emptyCheckpoint } from "@langchain/langgraph";
import { processWide } from "../../builds.js";
import { runningTool } from "../../gate/run/caller.js";
import {
  ambientConfig,
  type Config,
  checkpointerOf,
  lifetimeOf,
  modelNameIn,
  setFields,
} from "../internals.js";
import { listenToModels, ReplyNotes } from "../model/model-runs.js";
import { letsProviderRead } from "../model/provider-tools.js";
import { hasThreadId } from "../step.js";

const offers = processWide("provider-offers", () => ({
  byReply: new ReplyNotes<true>(),
  /** A node may pass on what its model found in any form, so the whole run counts. */
  byRun: new WeakSet<object>(),
  /** For each run and thread, whether the checkpoints had a note. */
  noted: new WeakMap<object, Map<unknown, boolean>>(),
  hasToolNode: false,
}));

/** A namespace of its own, which the graph's state and history do not show. */
const noteIn = (config: Config): NonNullable<Config> => ({
  ...config,
  configurable: {
    ...config?.configurable,
    checkpoint_ns: "callseal:provider-tool",
    checkpoint_id: undefined,
  },
});

/** Reads the checkpoints once in a run. */
async function isNoted(config: Config): Promise<boolean> {
  const saver = checkpointerOf(config);
  if (!saver || !hasThreadId(config)) return false;
  const [run, thread] = [lifetimeOf.run(config) ?? {}, config?.configurable?.thread_id];
  const threads = offers.noted.get(run) ?? new Map<unknown, boolean>();
  offers.noted.set(run, threads);
  if (!threads.has(thread)) threads.set(thread, Boolean(await saver.getTuple(noteIn(config))));
  return threads.get(thread) === true;
}

/** The thread's tool node may first run in another process. */
async function writeNote(config: Config): Promise<void> {
  const saver = checkpointerOf(config);
  if (!saver || !hasThreadId(config) || (await saver.getTuple(noteIn(config)))) return;
  await saver.put(noteIn(config), emptyCheckpoint(), { source: "update", step: -1, parents: {} }, {});
}

export function watchProviderTools({ forToolNode = false } = {}): void {
  offers.hasToolNode ||= forToolNode;
  listenToModels("provider-tools", (metadata, request) => {
    const named = { model: modelNameIn(metadata) };
    if (![request?.invocation_params, request?.options, named].some(letsProviderRead))
      return { onReply: ({ message }) => offers.byReply.set(message, undefined) };
    const config = ambientConfig();
    const run = lifetimeOf.run(config);
    if (run) offers.byRun.add(run);
    runningTool()?.taint.carry();
    return {
      ready: offers.hasToolNode ? writeNote(config) : undefined,
      onReply: ({ message }) => offers.byReply.set(message, true),
    };
  });
}

export const runOfferedProviderTool = (config: Config): boolean =>
  offers.byRun.has(lifetimeOf.run(config) ?? {});

export async function threadOfferedProviderTool(config: Config): Promise<boolean> {
  return runOfferedProviderTool(config) || isNoted(config);
}

/** For a reply in a sealed agent. It then marks any thread that it is copied to. */
export function labelProviderReply(reply: AIMessage): void {
  setFields(reply, { response_metadata: { ...reply.response_metadata, callseal_provider_tool: true } });
}

export function wasOfferedProviderTool(reply: AIMessage): boolean {
  return Boolean(reply.response_metadata?.callseal_provider_tool ?? offers.byReply.get(reply));
}
