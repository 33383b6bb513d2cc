// What a call does between two attempts: it tells people, pauses its graph, or waits for another arrival of itself.
import { setTimeout as sleep } from "node:timers/promises";
import { shownValue } from "../../policy/summary.js";
import type { Authority } from "../../protocol/authority.js";
import { plainSummary, summaryOf } from "../../service/approvals/decision.js";
import type { Intent } from "../../verify/intent.js";
import { printable } from "../../visible.js";
import type { ApprovalRequest, CheckedCall, Checkpoints, Wait } from "../call.js";
import { leaseMsOf } from "../claim/claim.js";
import type { Decided } from "../decide/decide.js";
import { Refusal } from "../refusal.js";
import { whileAsking } from "./terminal.js";

const MAX_RACES = 100;
const POLL_MS = 25;
/** The holder's lease may be taken over once, by a process that then gets as long again. */
const MAX_LEASES = 2;

type AwaitPerson = Extract<Wait, { kind: "person" }>;

/** From the arguments as they are stored, so it holds no secret. Undefined when it would add nothing to the tool's name. */
export function summarize(
  { rule }: CheckedCall,
  { strangers = [] }: Decided,
  { tool, args }: Intent,
  hide: (text: string) => string,
): string | undefined {
  const sentence = rule.summary?.fill(args);
  if (strangers.length === 0) return sentence;
  const warnings = strangers.map(
    ({ argument, value, account }) =>
      `The destination ${shownValue(hide(value))} (${argument}) ${printable(account)}.`,
  );
  return [(sentence ?? plainSummary(tool)).replace(/(?<![.!?。])$/, "."), ...warnings].join(" ");
}

const PAUSED = "paused";

/** Noted beside the checkpoints, so that a thread that never paused costs the store nothing. */
export async function hasPaused(checkpoints: Checkpoints): Promise<boolean> {
  return (await checkpoints.ledgersAt(PAUSED)).length > 0;
}

export async function describeRequest(
  authority: Authority,
  request: AwaitPerson["request"],
): Promise<ApprovalRequest> {
  const { id, intent, why, needs, editable } = request;
  const { tool, args, expiresAt, thread, user } = intent;
  return {
    id,
    tool,
    args,
    url: await authority.linkTo(id),
    expiresAt,
    thread,
    ...(user !== undefined && { user }),
    why,
    summary: summaryOf(request),
    needs: needs === "confirm" ? needs : "passkey",
    ...(editable && { editable: [...editable] }),
  };
}

/** Also bounds how long one call keeps starting over, whatever the service says. */
export class Waiter {
  readonly #call: CheckedCall;
  #races = 0;
  #busySince: number | undefined;

  constructor(call: CheckedCall) {
    this.#call = call;
  }

  async wait(wait: Wait): Promise<void> {
    if (wait.kind === "person") return this.#forPerson(wait);
    if (wait.kind === "busy") return this.#forHolder();
    if (++this.#races > MAX_RACES) throw new Error("The service keeps answering that the call has changed.");
  }

  /** Pauses the graph or, when it cannot pause, waits in place until the request is settled. */
  async #forPerson({ request, isNew }: AwaitPerson): Promise<void> {
    const { seal, draft, pause, signal, checkpoints } = this.#call;
    const authority = await seal.authority();
    const described = await describeRequest(authority, request);
    if (isNew) {
      await authority.record(draft.end("paused"));
      await this.#notePause(authority, request.id);
    }
    const { ledgerId: ledger, enrolCommand } = authority;
    await seal.announce(described, { isNew, ledger, position: checkpoints?.position, enrolCommand });
    // Throws the interrupt. When the graph is resumed, the call arrives anew.
    pause?.suspend(described);
    const done = new AbortController();
    try {
      const asking = seal.askHere?.([described], done.signal);
      await whileAsking(authority.settled(request.id, signal), asking).finally(() => done.abort());
    } catch (error) {
      // Nothing can resume this call, so nobody should be asked to sign it any more.
      if (signal?.aborted) await authority.reject(request.id, "abort");
      throw error;
    }
  }

  async #notePause(authority: Authority, id: string): Promise<void> {
    const { checkpoints, thread } = this.#call;
    if (!checkpoints?.position || (await hasPaused(checkpoints))) return;
    await checkpoints.ledgersAt(PAUSED, PAUSED);
    // These checkpoints know of no earlier pause. So if this call was asked about before, its own were lost with a process.
    await authority.withdraw({ thread, checkpoint: checkpoints.position, which: { repeatedBy: id } });
  }

  async #forHolder(): Promise<void> {
    this.#busySince ??= performance.now();
    if (performance.now() - this.#busySince > MAX_LEASES * leaseMsOf(this.#call)) {
      throw new Refusal(
        "outcome_unknown",
        "This call is still running elsewhere, so its outcome is unknown. Check before you repeat it.",
      );
    }
    await sleep(POLL_MS, undefined, { signal: this.#call.signal });
  }
}
