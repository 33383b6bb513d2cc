// What untrusted content one call has met: before it, in its conversation, and during it, through its tool.
import { scan } from "../../content/scan/index.js";
import { type ConversationRisk, higherRisk } from "../../content/untrusted/risk.js";
import type { Mark, Marking } from "../../protocol/authority.js";
import type { Call } from "../call.js";
import { noteMarked } from "../identify.js";
import { findingsInNewText, firstUntrustedSource, noteUnmarked, OTHER_SOURCE } from "./origins.js";
import type { SeenCopy } from "./seen.js";

export class CallTaint {
  readonly call: Call;
  /** That of the call which runs this one's agent as a subagent. */
  readonly caller: CallTaint | undefined;
  /** What its user's thread remembers, trusted values included. */
  readonly seen: SeenCopy;
  /** Where untrusted content came from, if the model had seen any when it made this call. */
  source: string | undefined;
  risk: ConversationRisk = "normal";
  #mark: Mark | undefined;
  /** Set when the tool has read untrusted content through a subagent or a memory. */
  #carried: ConversationRisk | undefined;

  constructor(call: Call, mark: Mark | undefined, seen: SeenCopy) {
    this.seen = seen;
    this.call = call;
    this.caller = call.caller?.taint;
    this.#mark = mark;
  }

  /** The store's mark decides. The caller and the transcript can add one, and nothing can take it away. */
  async assess(): Promise<void> {
    const { seal, thread, transcript, unseenSource } = this.call;
    const seen = this.caller?.source ?? unseenSource ?? firstUntrustedSource(seal.trust, thread, transcript);
    const inherited = this.caller?.risk ?? "normal";
    const findings = findingsInNewText(transcript, seal.scanners);
    if (
      seen &&
      (!this.#mark || findings.length > 0 || higherRisk(this.#mark.risk, inherited) !== this.#mark.risk)
    ) {
      await this.#addMark({ source: seen, cleanTurns: [], findings, risk: inherited });
    }
    // A grant may outlast one source, so the mark must tell of a second before its message is trimmed away.
    const [first, second] = this.#mark?.sources ?? [];
    if (first && !second && (unseenSource ?? firstUntrustedSource(seal.trust, thread, transcript, first)))
      await this.#addMark({ source: OTHER_SOURCE, cleanTurns: [], findings: [] });
    const mark = this.#mark;
    if (!mark) return noteUnmarked(this.call);
    this.caller?.carry(mark.risk);
    if (!seen && mark.cleanTurns.includes(transcript.turn() ?? "")) return;
    this.source = mark.sources[0];
    this.risk = mark.risk;
  }

  /** Whether this tool's own results are all the untrusted content that the conversation has held. */
  get isOwnResultsOnly(): boolean {
    const { seal, thread, transcript, tool, unseenSource } = this.call;
    if (this.caller?.source || unseenSource) return false;
    const isOnlySource = this.#mark?.sources.every((source) => source === tool) ?? false;
    return isOnlySource && !firstUntrustedSource(seal.trust, thread, transcript, tool);
  }

  /** What the tool returns is now untrusted, whatever its policy says. So is what its callers return. */
  carry(risk: ConversationRisk = "normal"): void {
    this.#carried = higherRisk(risk, this.#carried);
    this.caller?.carry(risk);
  }

  get carries(): boolean {
    return this.#carried !== undefined;
  }

  /** A tool that once carried untrusted content in this thread may be repeating it from a cache or the ledger. */
  get outputIsTrusted(): boolean {
    const { rule, tool } = this.call;
    return rule.trustedOutput && !this.#carried && !this.#mark?.sources.includes(tool);
  }

  /** Marks the conversation with the tool's untrusted words. They may be handed on only after this. */
  async markWith(text: string): Promise<void> {
    const { authority, tool, seal, thread, checkpoints } = this.call;
    const findings = scan(text, tool, seal.scanners);
    const mark = this.#mark;
    if (
      !mark?.sources.includes(tool) ||
      findings.length > 0 ||
      higherRisk(mark.risk, this.#carried) !== mark.risk
    ) {
      const marking = { thread, source: tool, cleanTurns: this.#turns(), findings, risk: this.#carried };
      this.#mark = await seal.trust.markOnce(marking, () => authority.mark(marking));
    }
    if (checkpoints?.isNested) await noteMarked(checkpoints, authority.ledgerId);
    this.caller?.carry(this.#mark?.risk);
    seal.trust.noteMarked(thread, tool);
  }

  /** The model's messages that led to this call. Each was written before its result existed. */
  #turns(): string[] {
    const own = this.call.transcript.turn();
    return [...(own ? [own] : []), ...(this.caller ? this.caller.#turns() : [])];
  }

  async #addMark(marking: Omit<Marking, "thread">): Promise<void> {
    this.#mark = await this.call.authority.mark({ ...marking, thread: this.call.thread });
  }
}
