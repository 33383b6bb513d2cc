import type { ToolCall, ToolMessage } from "@langchain/core/messages";
import type { ApprovalRequest } from "../../gate/call.js";
import type { Seal } from "../../seal.js";
import { openCore } from "../../service/open.js";
import { printable } from "../../visible.js";
import type { Screen } from "./screen.js";

const VERDICTS = {
  allow: "allowed",
  agent: "signed by the agent",
  confirm: "confirmed by you",
  passkey: "signed with a passkey",
};
/** What these give is the user's own files, which would only fill the screen. */
const QUIET_TOOLS = ["read_file", "list_dir", "parse_csv"];
const FAILURES = ["tool_error", "timeout", "outcome_unknown", "result_withheld", "already_ran"];

function subjectOf(args: unknown): string {
  const { command, path, url, code } = Object(args);
  const subject = command ?? path ?? url ?? code ?? args;
  return printable(
    typeof subject === "string" ? subject.replace(/\r?\n/g, " ↵ ") : JSON.stringify(subject),
    120,
  );
}

async function nobodyEnrolled({ home, serviceUrl }: Seal): Promise<boolean> {
  if (serviceUrl) return false;
  const core = await openCore({ home }, { create: false });
  return (await core.people.passkeys().finally(() => core.close())).length === 0;
}

/** Shows each call with its verdict, and each request for a passkey. */
export class CallView {
  readonly #screen: Screen;
  readonly #seal: Seal;
  readonly #tools: readonly { name: string }[];
  readonly #open = new Map<string | undefined, ToolCall>();
  /** Untrusted content can ask for a person where the policy alone would not. */
  readonly #held = new Map<string, ApprovalRequest>();
  readonly #announced = new Set<string>();

  constructor(screen: Screen, seal: Seal, tools: readonly { name: string }[]) {
    [this.#screen, this.#seal, this.#tools] = [screen, seal, tools];
  }

  /** Starts a turn, with what an earlier one left paused. */
  begin(calls: readonly ToolCall[], paused: readonly ApprovalRequest[]): void {
    for (const calls of [this.#open, this.#held, this.#announced]) calls.clear();
    this.made(calls);
    for (const request of paused) this.#held.set(request.id, request);
  }

  made(calls: readonly ToolCall[]): void {
    for (const call of calls) this.#open.set(call.id, call);
  }

  async paused(request: ApprovalRequest): Promise<void> {
    const { id, tool, args, why, url, needs } = request;
    if (this.#announced.has(id)) return;
    this.#announced.add(id);
    this.#held.set(id, request);
    const mustEnrol = await nobodyEnrolled(this.#seal);
    this.#screen.line(
      ["yellow", "?"],
      ["bold", `${tool} ${subjectOf(args)}`],
      ["yellow", needs === "confirm" ? "· needs your confirmation" : "· needs your passkey"],
    );
    this.#screen.line(["dim", `  ${why}`]);
    if (needs === "confirm") {
      const reason = "Confirming takes a terminal, and the agent was started without one.";
      if (!process.stdin.isTTY || !process.stderr.isTTY) await this.#seal.reject(id, { reason });
      return;
    }
    if (mustEnrol) {
      this.#screen.line([
        "yellow",
        "  Nobody has a passkey yet. In another terminal, run: npx callseal enroll",
      ]);
    }
    // At the margin, where a model cannot write a link of its own.
    this.#screen.line(["yellow", "Sign or reject it at"], ["cyan", url]);
  }

  answered(reply: ToolMessage): void {
    const call = this.#open.get(reply.tool_call_id);
    if (!call) return;
    this.#open.delete(reply.tool_call_id);
    const title = `${call.name} ${subjectOf(call.args)}`;
    const verdict = this.#verdictOf(call);
    if (reply.status === "error") {
      const { code = "tool_error" } = Object(reply.metadata?.callseal);
      this.#screen.line(
        ["red", "✗"],
        ["bold", title],
        ["red", FAILURES.includes(code) ? "· failed" : "· refused"],
      );
    } else {
      this.#screen.line(["green", "✓"], ["bold", title], ["green", `· ${verdict}`]);
      if (QUIET_TOOLS.includes(call.name)) return;
    }
    this.#screen.excerpt(reply.text);
  }

  #verdictOf({ name, args }: ToolCall): string {
    for (const [id, request] of this.#held) {
      if (request.tool !== name || subjectOf(request.args) !== subjectOf(args)) continue;
      this.#held.delete(id);
      return VERDICTS[request.needs];
    }
    const { verdict } = this.#seal.check(this.#tools.find((tool) => tool.name === name) ?? name, args);
    // Arguments that the gate repaired may not pass as the model wrote them.
    return verdict === "deny" ? "ran" : VERDICTS[verdict];
  }
}
