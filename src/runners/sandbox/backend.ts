import { CallsealError } from "../../errors.js";
import type { Mount } from "./layout.js";

export interface Launch {
  /** Starts a sandbox whose shell runs `AWAIT_COMMAND`. */
  argv: string[];
  /** Called once the sandbox has ended. */
  cleanUp?: () => void;
}

export interface Backend {
  /** How many sandboxes to keep waiting. */
  spares: number;
  launch(mounts: Mount[]): Launch;
  /** What to do when a sandbox does not start. */
  remedy: string;
}

export function unavailable(problem: string, remedy: string): CallsealError {
  return new CallsealError("runner_unavailable", `No sandbox is available: ${problem}. ${remedy}`);
}
