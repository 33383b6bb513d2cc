// What untrusted content one call has met: before it, in its conversation, and during it, through its tool.
import { type Scanner, scan } from "../../content/scan/index.js";
import { type ConversationRisk, higherRisk } from "../../content/untrusted/risk.js";
import type { Authority, Mark, Marking } from "../../service/authority.js";
import type { Call, Outcome } from "../call.js";
import { currentCaller } from "../run/caller.js";

function textOf(outcome: Outcome): string {
  if ("refusal" in outcome) return outcome.refusal.message;
  const pieces: string[] = [];
  outcome.output.mapText((text) => {
    pieces.push(text);
    return text;
  });
  return pieces.join("\n");
}

export class Exposure {
  readonly call: Call;
  /** The call that runs this one's agent as a subagent. */
  readonly caller = currentCaller();
  /** Where untrusted content came from, if the model had seen any when it made this call. */
  source: string | undefined;
  risk: ConversationRisk = "normal";
  readonly #authority: Authority;
  #mark: Mark | undefined;
  /** Set when the tool has read untrusted content through a subagent or a memory. */
  #carried: ConversationRisk | undefined;

  constructor(authority: Authority, call: Call, mark: Mark | undefined) {
    this.#authority = authority;
    this.call = call;
    this.#mark = mark;
  }

  /** The store's mark decides. The caller and the history can add one, and nothing can take it away. */
  async assess(): Promise<void> {
    const { history } = this.call;
    const seen = this.caller?.source ?? history.untrustedSource();
    const inherited = this.caller?.risk ?? "normal";
    if (seen && (!this.#mark || higherRisk(this.#mark.risk, inherited) !== this.#mark.risk)) {
      await this.#addMark({ source: seen, cleanTurns: [], findings: [], risk: inherited });
    }
    const mark = this.#mark;
    if (!mark) return history.noteUnmarked();
    this.caller?.carry(mark.risk);
    if (!seen && mark.cleanTurns.includes(history.turn() ?? "")) return;
    this.source = mark.sources[0];
    this.risk = mark.risk;
  }

  /** What the tool returns is now untrusted, whatever its policy says. So is what its callers return. */
  carry(risk: ConversationRisk = "normal"): void {
    this.#carried = higherRisk(risk, this.#carried);
    this.caller?.carry(risk);
  }

  /** A tool that once carried untrusted content in this thread may be repeating it from a cache or the ledger. */
  get outputIsTrusted(): boolean {
    const { rule, tool } = this.call;
    return rule.trustedOutput && !this.#carried && !this.#mark?.sources.includes(tool);
  }

  /** Marks the conversation. The outcome may be handed on only after this. */
  async admit(outcome: Outcome, scanners: readonly Scanner[]): Promise<void> {
    const { tool, rule, history } = this.call;
    if (this.outputIsTrusted) return history.trustReply();
    const findings = scan(textOf(outcome), tool, scanners);
    const mark = this.#mark;
    const known = mark && (!rule.trustedOutput || mark.sources.includes(tool));
    if (!known || findings.length > 0 || higherRisk(mark.risk, this.#carried) !== mark.risk) {
      await this.#addMark({ source: tool, cleanTurns: this.#turns(), findings, risk: this.#carried });
    }
    this.caller?.carry(this.#mark?.risk);
  }

  /** The model's messages that led to this call. Each was written before its result existed. */
  #turns(): string[] {
    const own = this.call.history.turn();
    return [...(own ? [own] : []), ...(this.caller ? this.caller.#turns() : [])];
  }

  async #addMark(marking: Omit<Marking, "thread">): Promise<void> {
    this.#mark = await this.#authority.mark({ ...marking, thread: this.call.thread });
  }
}
