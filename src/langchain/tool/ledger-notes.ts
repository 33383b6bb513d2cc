// Notes in a thread's checkpoints which ledger serves it. Each note has a namespace of its own, as a subgraph does,
// so the graph's state and history do not show it, and deleting the thread deletes it.
import { type BaseCheckpointSaver, emptyCheckpoint } from "@langchain/langgraph";
import { sha256 } from "#crypto";
import type { Checkpoints } from "../../gate/call.js";
import { type Config, checkpointerOf, namespaceOf, nodesOf } from "../internals.js";
import type { Step } from "../step.js";

/** A checkpointer gives the greatest id, so these fall with time: of two replicas that race, the first wins. */
const noteId = (): string => `00000000-0000-6000-8000-${(2 ** 48 - 1 - Date.now()).toString(16)}`;

async function ledgerAt(
  saver: BaseCheckpointSaver,
  config: Config,
  place: string,
  own: string,
): Promise<string> {
  const checkpoint_ns = `callseal:${sha256(place)}`;
  const at = {
    ...config,
    configurable: { ...config?.configurable, checkpoint_ns, checkpoint_id: undefined },
  };
  const read = async (): Promise<string | undefined> =>
    Object((await saver.getTuple(at))?.metadata).callseal_ledger;
  const noted = await read();
  if (noted !== undefined) return noted;
  const metadata = { source: "update" as const, step: -1, parents: {}, callseal_ledger: own };
  await saver.put(at, { ...emptyCheckpoint(), id: noteId() }, metadata, {});
  return (await read()) ?? own;
}

/** Each place is looked up once in a run. */
export function checkpointsOf({ config, thread, run: { ledgers } }: Step): Checkpoints | undefined {
  const saver = checkpointerOf(config);
  if (!saver) return undefined;
  return {
    nodes: nodesOf(String(namespaceOf(config))).split("|"),
    ledgerAt(place, own) {
      const key = `${place} ${thread}`;
      const found =
        ledgers.get(key) ??
        ledgerAt(saver, config, place, own).catch((error: unknown) => {
          ledgers.delete(key);
          throw error;
        });
      ledgers.set(key, found);
      return found;
    },
  };
}
