import type { Signer } from "../store/key-file.js";
import type { Methods } from "./operations.js";

export type * from "../service/shapes.js";

/** The service, as one agent sees it: a method for each entry in `OPERATIONS`, and these. */
export interface Authority extends Methods {
  readonly agentId: string;
  /** Names this agent's ledger in this database. Replicas on one database share it; a fresh disk has another. */
  readonly ledgerId: string;
  readonly signer: Signer;
  linkTo(id: string): Promise<string>;
  /** Only where the service is in this process: what to run, while nobody has a passkey. */
  enrolCommand?(): Promise<string | undefined>;
  /** Only where the application serves the pages itself. */
  handle?(request: Request): Promise<Response>;
  /** Runs `work`, and makes `close` wait for it, so that a call in flight still gets its result recorded. */
  whileOpen<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Writes the records that are waiting. */
  flush(): Promise<void>;
  /** Only where the ledger is in this process: whether closing now would lose no record, and end no link. */
  canClose?(): Promise<boolean>;
  close(): Promise<void>;
}
