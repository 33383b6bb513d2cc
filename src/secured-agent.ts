import type { ClientTool, ServerTool } from "@langchain/core/tools";
import type { InteropZodObject } from "@langchain/core/utils/types";
import type { StateDefinitionInit } from "@langchain/langgraph";
import {
  type AgentTypeConfig,
  type AnyAgentMiddleware,
  type AnyAnnotationRoot,
  type CombineTools,
  type CreateAgentParams,
  createAgent,
  type ResponseFormatUndefined as NoResponse,
  type ReactAgent,
} from "langchain";
import { withStablePrefix } from "./deepseek/cache/compress.js";
import { DeepseekModel, deepseekModel } from "./deepseek/model/model.js";
import { CallsealError } from "./errors.js";
import { type Fields, watchClassOf } from "./langchain/model/model-hooks.js";
import { sealBehind } from "./langchain/seal-context.js";
import { checkTools } from "./langchain/start-up.js";
import { seeingModelErrors, seeingToolErrors } from "./langchain/tool/tool-errors.js";
import { SEAL_OPTION_NAMES, type SealOptions } from "./options.js";
import { createSeal, type Seal } from "./seal.js";

/** Either a seal, or the options to make one. */
export type SealSource = Omit<SealOptions, "name"> & { seal?: Seal };

/** Separates the seal from the options that belong to the agent. */
export function takeSeal({ seal, ...options }: SealSource): [Seal, object] {
  if (seal !== undefined && typeof seal?.middleware !== "function") {
    throw new CallsealError("invalid_option", 'The option "seal" must come from createSeal.');
  }
  const entries = Object.entries(options);
  const forSeal = entries.filter(([name, value]) => SEAL_OPTION_NAMES.includes(name) && value !== undefined);
  if (seal && forSeal[0]) {
    throw new CallsealError("invalid_option", `With "seal", give "${forSeal[0][0]}" to createSeal instead.`);
  }
  const forAgent = entries.filter(([name]) => !SEAL_OPTION_NAMES.includes(name));
  return [seal ?? createSeal(Object.fromEntries(forSeal)), Object.fromEntries(forAgent)];
}

/** Resolves `"deepseek:NAME"`, and tells a DeepSeek model which tools the policy holds to a signature or a condition. */
export function modelFor(model: unknown, seal: Seal): unknown {
  const name = typeof model === "string" ? /^deepseek:(.*)$/s.exec(model)?.[1] : undefined;
  if (name !== undefined) return deepseekModel({ model: name });
  // It may be from the application's own copy of LangChain, as a summarizer's then is.
  if (model && typeof model === "object") watchClassOf(model as Fields);
  if (!(model instanceof DeepseekModel)) return model;
  return model.withRisks((tool) => {
    const { verdict, reason } = seal.check(tool, {});
    return (verdict !== "allow" && verdict !== "deny") || reason === "condition_failed";
  });
}

/** What goes before the gate. A DeepSeek model given by name also gets the middleware that keeps its prompt cache warm. */
export function middlewareFor(model: unknown, given: AnyAgentMiddleware[]): readonly AnyAgentMiddleware[] {
  const others = seeingModelErrors(given.map(seeingToolErrors));
  return typeof model === "string" && model.startsWith("deepseek:") ? withStablePrefix(others) : others;
}

/**
 * `createAgent` with the gate as its last middleware, where nothing can change a call after it is judged.
 *
 * ```ts
 * const agent = createSecuredAgent({ model, tools, checkpointer, policy: "./policy.yaml" });
 * await agent.seal.run(agent, { messages }, config);
 * ```
 */
export function createSecuredAgent<
  Response extends Record<string, unknown> = NoResponse,
  State extends StateDefinitionInit | undefined = undefined,
  Context extends AnyAnnotationRoot | InteropZodObject = AnyAnnotationRoot,
  const Middleware extends readonly AnyAgentMiddleware[] = readonly AnyAgentMiddleware[],
  const Tools extends readonly (ClientTool | ServerTool)[] = readonly (ClientTool | ServerTool)[],
>(
  options: CreateAgentParams<Response, State, Context> &
    SealSource & { middleware?: Middleware; tools?: Tools },
): ReactAgent<AgentTypeConfig<Response, State, Context, Middleware, CombineTools<Tools, Middleware>>> & {
  seal: Seal;
} {
  const [seal, agentOptions] = takeSeal(options);
  const gate = seal.middleware();
  // An agent rebuilt from another's options already has this seal's gate, which moves to the end.
  const others = (options.middleware ?? []).filter((middleware) => middleware !== gate);
  const tools = [options, ...others].flatMap((source): readonly object[] => source.tools ?? []);
  const context = sealBehind(gate);
  if (context) checkTools(context, tools, { isAlone: !options.seal && others.length === 0 });
  const agent = createAgent({
    ...agentOptions,
    model: modelFor(options.model, seal),
    middleware: [...middlewareFor(options.model, others), gate],
  } as never);
  return Object.assign(agent, { seal }) as never;
}
