import {
  type CompiledSubAgent,
  type CreateDeepAgentParams,
  createDeepAgent,
  type DeepAgent,
  GENERAL_PURPOSE_SUBAGENT,
  type SubAgent,
} from "deepagents";
import type { AnyAgentMiddleware } from "langchain";
import { CallsealError } from "../errors.js";
import { sealBehind } from "../langchain/seal-context.js";
import type { Seal } from "../seal.js";
import { middlewareFor, modelFor, type SealSource, takeSeal } from "../secured-agent.js";
import type { CommandReach } from "../tools/commands.js";
import { guardedRunnable, unguardable } from "./compiled.js";
import { withEachFileJudged } from "./each-file.js";
import { filesOf, workspaceAt } from "./files.js";
import { checkEntries, deepGate, type Family, type Member } from "./gates.js";
import { isSummarizer, withGuardedSummaries } from "./model-calls.js";
import type { SubagentPolicy } from "./narrow.js";
import { gateLast, isSkills } from "./order.js";
import { OWN_TOOLS } from "./ready-policy.js";

export type SecuredSubagent = (SubAgent | CompiledSubAgent) & {
  /** Judges each call beside the parent's policy. A tool that it leaves out is denied. */
  policy?: SubagentPolicy;
};

export interface SecuredDeepAgentOptions
  extends Omit<CreateDeepAgentParams, "subagents">,
    SealSource,
    CommandReach {
  subagents?: readonly SecuredSubagent[];
  /** A folder for the file tools, and for `execute` in the sandbox. Without it, files live in `backend`. */
  workspaceRoot?: string;
}

interface Parts {
  model?: unknown;
  mode?: string;
  tools?: readonly object[];
  middleware?: readonly AnyAgentMiddleware[];
}

/** The `model` and `middleware` of the main agent, or of a declared subagent. */
function securedParts(seal: Seal, family: Family, member: Member, parts: Parts, inherited?: unknown): Parts {
  const others = (parts.middleware ?? []).filter((each) => sealBehind(each)?.gate !== family.seal.gate);
  const tools = [parts, ...others].flatMap((source) => (source.tools ?? []) as { name: string }[]);
  const twin = tools.find(({ name }) => OWN_TOOLS.includes(name));
  if (twin) {
    throw new CallsealError(
      "invalid_option",
      `"${twin.name}" is the name of one of deepagents' own tools, and would get its policy. ` +
        "Rename the tool, or leave out the middleware that brings it.",
    );
  }
  const middleware = withGuardedSummaries(family.seal, family.files.backend, others);
  return {
    model: modelFor(parts.model, seal),
    middleware: gateLast(
      middlewareFor(parts.model ?? inherited, middleware),
      deepGate(family, member, tools),
      parts.mode === "fork",
    ),
  };
}

/**
 * `createDeepAgent` with the gate in the agent and in every subagent, and a ready policy for its own tools.
 *
 * ```ts
 * const agent = createSecuredDeepAgent({ model, checkpointer, workspaceRoot: "./project" });
 * await agent.seal.run(agent, { messages }, config);
 * ```
 */
export function createSecuredDeepAgent({
  workspaceRoot,
  subagents = [],
  readOnly,
  allowedDomains,
  privateHosts,
  ...options
}: SecuredDeepAgentOptions = {}): DeepAgent & { seal: Seal } {
  const root = workspaceRoot === undefined ? undefined : workspaceAt(workspaceRoot);
  const { policy, model, skills } = options;
  const rooted = root && typeof policy === "object" ? { workspaceRoot: root, ...policy } : policy;
  const [seal, agentOptions] = takeSeal({ ...options, policy: rooted });
  const guard = sealBehind(seal.middleware());
  if (!guard) throw new CallsealError("invalid_option", 'The option "seal" must come from createSeal.');
  const reach = { readOnly, allowedDomains, privateHosts };
  const family = { seal: guard, home: seal.home, files: filesOf(guard.policy, options.backend, root, reach) };
  checkEntries(family);
  // As in deepagents, a fork and the general-purpose subagent summarize as their parent does.
  const summarizers = (options.middleware ?? []).filter(isSummarizer);

  function secured(subagent: SecuredSubagent): object {
    if ("graphId" in subagent) {
      throw unguardable(subagent, "it runs on another server. Secure it there, and call it from a tool.");
    }
    if ("runnable" in subagent)
      return { ...subagent, runnable: guardedRunnable(family, subagent, subagent.runnable) };
    const middleware = [...(subagent.mode === "fork" ? summarizers : []), ...(subagent.middleware ?? [])];
    return { ...subagent, ...securedParts(seal, family, subagent, { ...subagent, middleware }, model) };
  }

  // Left to itself, deepagents adds a general-purpose subagent that has no gate.
  const inherited = [...summarizers, ...(options.middleware ?? []).filter(isSkills)];
  const declared = subagents.some(({ name }) => name === GENERAL_PURPOSE_SUBAGENT.name);
  const all = declared
    ? subagents
    : [{ ...GENERAL_PURPOSE_SUBAGENT, skills, middleware: inherited }, ...subagents];
  const agent = createDeepAgent({
    ...agentOptions,
    ...securedParts(seal, family, { name: "main" }, options),
    backend: withEachFileJudged(family.files.backend),
    subagents: all.map(secured),
  } as never);
  return Object.assign(agent, { seal }) as never;
}
