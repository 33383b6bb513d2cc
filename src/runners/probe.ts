import { CallsealError } from "../errors.js";
import { Lazy } from "../lazy.js";
import type { Jail } from "./jail.js";

/** Makes a `Runner`'s `ready`: `command` has to succeed in the jail once. */
export function probe(jail: Jail, command: string, complaint: string): () => Promise<void> {
  const passed = new Lazy(async () => {
    const { exitCode, stderr } = await jail.exec(command, { maxOutputBytes: 1000 });
    if (exitCode !== 0) throw new CallsealError("runner_unavailable", `${complaint} ${stderr}`.trim());
  });
  return () => passed.get();
}
