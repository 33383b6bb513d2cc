import type { LanguageModelLike } from "@langchain/core/language_models/base";
import type { StructuredToolInterface } from "@langchain/core/tools";
import type { BaseCheckpointSaver, BaseStore } from "@langchain/langgraph";
import type { AnyAgentMiddleware, CreateAgentParams } from "langchain";
import { z } from "zod";
import { checkOptions, isObject, isText, option, text, wholeNumber } from "../check-options.js";
import { CallsealError } from "../errors.js";
import { SEAL_OPTION_NAMES } from "../options.js";
import type { SealSource } from "../secured-agent.js";

type Model = string | LanguageModelLike;

export interface CrewAgent {
  role: string;
  goal: string;
  backstory?: string;
  tools?: StructuredToolInterface[];
  /** As in `createAgent`. The gate comes after it. */
  middleware?: readonly AnyAgentMiddleware[];
  /** Default: the crew's. */
  model?: Model;
  /** Default `"stable"`. The gate is the same in both. */
  mode?: "fast" | "stable";
  /** Model turns in one task. Default: 6 when fast, 30 when stable. */
  maxSteps?: number;
}

export interface CrewTask {
  description: string;
  expectedOutput?: string;
  /** As in `createAgent`. The parsed answer goes to `structuredResponses`, and its JSON to `results`. */
  responseFormat?: CreateAgentParams["responseFormat"];
  /** Under a manager, leave it out to let the manager choose. */
  agent?: string;
  /** The tasks that must finish first. This one is given their results. */
  dependsOn?: string[];
}

export interface CrewManager extends Pick<CrewAgent, "model" | "mode"> {
  /** How often the manager is asked. Default: twice for each task. */
  maxRounds?: number;
}

export interface CrewOptions extends SealSource {
  agents: Record<string, CrewAgent>;
  tasks: Record<string, CrewTask>;
  /** Default `"sequential"`. */
  process?: "sequential" | "parallel" | "managed";
  manager?: CrewManager;
  model?: Model;
  checkpointer?: BaseCheckpointSaver;
  store?: BaseStore;
}

const MAX_TASKS = 1000;
const object = option("an object", isObject);
const model = option("a model or its name", (value) => isText(value) || isObject(value)).optional();
const mode = z.enum(["fast", "stable"]).optional();
const count = wholeNumber(1, 10_000).optional();

function byName(entry: z.ZodType): z.ZodType {
  return z
    .record(z.string().regex(/^[A-Za-z][\w-]{0,49}$/, "a letter and up to 49 letters, digits, _ or -"), entry)
    .refine((all) => Object.keys(all).length > 0, "an object with at least one entry")
    .refine((all) => Object.keys(all).length <= MAX_TASKS, `an object with at most ${MAX_TASKS} entries`);
}

const schema = z.strictObject({
  ...Object.fromEntries(["seal", ...SEAL_OPTION_NAMES].map((name) => [name, z.unknown().optional()])),
  agents: byName(
    z.strictObject({
      role: text(),
      goal: text(),
      backstory: text().optional(),
      tools: z.array(object).optional(),
      middleware: z.array(object).optional(),
      model,
      mode,
      maxSteps: count,
    }),
  ),
  tasks: byName(
    z.strictObject({
      description: text(),
      expectedOutput: text().optional(),
      responseFormat: option(
        "a schema, a list of them or a strategy",
        (value) => isObject(value) || Array.isArray(value),
      ).optional(),
      agent: text().optional(),
      dependsOn: z.array(text()).optional(),
    }),
  ),
  process: z.enum(["sequential", "parallel", "managed"]).optional(),
  manager: z.strictObject({ model, mode, maxRounds: count }).optional(),
  model,
  checkpointer: object.optional(),
  store: object.optional(),
});

export function invalid(problem: string): CallsealError {
  return new CallsealError("invalid_option", `callseal/crew: ${problem}`);
}

function checkKnown(task: string, kind: string, name: string, known: object): void {
  if (Object.hasOwn(known, name)) return;
  const names = Object.keys(known).join(", ");
  throw invalid(`The task "${task}" names the unknown ${kind} "${name}". The crew has: ${names}.`);
}

export function checkCrew(options: CrewOptions): void {
  checkOptions("createCrew", schema, options);
  const { agents, tasks, process, manager } = options;
  if (manager && process !== "managed") throw invalid('The option "manager" needs process: "managed".');
  for (const [name, { agent, dependsOn = [] }] of Object.entries(tasks)) {
    if (agent !== undefined) checkKnown(name, "agent", agent, agents);
    else if (process !== "managed") throw invalid(`The task "${name}" needs an agent.`);
    for (const dependency of dependsOn) checkKnown(name, "task", dependency, tasks);
  }
}
