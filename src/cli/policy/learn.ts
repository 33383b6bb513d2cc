import { resolve } from "node:path";
import { CallsealError } from "../../errors.js";
import { ToolLearner } from "../../policy/authoring/learn/tool.js";
import { draftsOf } from "../../policy/authoring/learn/trust.js";
import { replayCall } from "../../policy/authoring/replay.js";
import { pathGuard } from "../../policy/decide/paths.js";
import { loadPolicy } from "../../policy/load/load.js";
import { resolveHome } from "../../store/home.js";
import type { LogOptions } from "../audit/agent.js";
import { type DraftOptions, refuseExisting, writeDraft } from "./draft-file.js";
import { eachCall } from "./recorded.js";
import { Tally } from "./tally.js";

const MAX_TOOLS = 2000;
const HEADING = [
  "Learned from the calls that ran, mistaken ones included. Read each entry before you use it.",
  "Limits, your rules, budgets, secrets, approvers and runners are not learned: copy them from your own policy.",
];

/** Replays the calls against the file as written, so that a call that does not fit is never a surprise. */
async function reportFit(options: LogOptions & DraftOptions, home: string): Promise<void> {
  const policy = loadPolicy(options.out, { home });
  const refused = new Tally();
  let passed = 0;
  await eachCall(options, ({ tool, kept: logged, outcome }) => {
    if (!logged || outcome === "refused") return;
    const { verdict, reason } = replayCall(policy, tool, logged);
    if (verdict === "deny") refused.add(tool, reason, logged.args);
    else passed++;
  });
  console.log(`It passes ${passed} of the ${passed + refused.total} calls that ran.`);
  refused.print("It refuses (for paths, check --workspace)");
}

export async function learn(options: LogOptions & DraftOptions): Promise<void> {
  refuseExisting(options);
  const home = resolveHome(options.home);
  const guardPath = pathGuard({ root: resolve(options.workspace), home });
  const tools = new Map<string, ToolLearner>();
  const skipped = new Tally();
  await eachCall(options, ({ tool, kept: logged, flow, outcome, reason }) => {
    if (outcome === "refused") return skipped.add(tool, `refused (${reason})`);
    if (!logged) return skipped.add(tool, "no arguments were kept");
    const learner = tools.get(tool) ?? new ToolLearner(tool, guardPath);
    if (tools.set(tool, learner).size > MAX_TOOLS)
      throw new CallsealError("too_large", `The log names over ${MAX_TOOLS} tools. Narrow it with --thread.`);
    learner.add(logged, flow);
  });
  if (tools.size === 0)
    throw new CallsealError("not_found", 'No recorded call ran. Run your agent with mode: "observe" first.');
  writeDraft(options, HEADING, draftsOf(tools));
  await reportFit(options, home);
  if (![...tools.values()].some(({ origins }) => origins.calls > 0))
    console.log(
      'The log does not say where values came from. To learn trustedFields, run with mode: "observe".',
    );
  skipped.print("Not learned from");
}
