import { AIMessage, HumanMessage } from "@langchain/core/messages";
import {
  type CompiledStateGraph,
  END,
  type LangGraphRunnableConfig,
  START,
  StateGraph,
} from "@langchain/langgraph";
import type { Seal } from "../seal.js";
import type { SealSource } from "../secured-agent.js";
import { briefing } from "./briefing.js";
import { createManager, type Manager } from "./manager.js";
import { createMember, type Member } from "./member.js";
import { type CrewOptions, checkCrew } from "./options.js";
import { nodeOf, type PlannedTask, planTasks } from "./plan.js";
import { CrewAnnotation, type CrewState, type CrewUpdate } from "./state.js";

export type Crew = CompiledStateGraph<CrewState, CrewUpdate, string> & { seal: Seal };
type Graph = StateGraph<typeof CrewAnnotation.spec, CrewState, CrewUpdate, string>;

/** With no `thread_id`, the first request names the thread that the tasks share. So there must be one. */
function begin({ messages }: CrewState): CrewUpdate {
  const request = messages.every(({ type }) => type === "system") ? [new HumanMessage("Begin.")] : [];
  return {
    messages: request,
    results: null,
    structuredResponses: null,
    unfinished: null,
    management: { rounds: 0 },
  };
}

async function runTask(
  { name, description, expectedOutput, agent, dependsOn, responseFormat }: PlannedTask,
  members: Map<string | undefined, Member>,
  state: CrewState,
  config: LangGraphRunnableConfig,
): Promise<CrewUpdate> {
  const missing = dependsOn.find((task) => !Object.hasOwn(state.results, task));
  if (missing) return { unfinished: { [name]: `[skipped] "${missing}" did not finish.` } };
  const member = members.get(agent ?? state.management.assigned?.agent) as Member;
  const instruction = `Your task: ${description}${expectedOutput ? `\n\nAnswer with: ${expectedOutput}` : ""}`;
  const messages = briefing(member.seal, state, dependsOn, instruction);
  const outcome = await member.work(messages, config, { name, responseFormat });
  if ("unfinished" in outcome) return { unfinished: { [name]: outcome.unfinished } };
  const { reply, structuredResponse } = outcome;
  if (structuredResponse === undefined) return { results: { [name]: reply.text } };
  return {
    results: { [name]: JSON.stringify(structuredResponse) },
    structuredResponses: { [name]: structuredResponse },
  };
}

/** Answers with the results that no finished task took further, and names every task that has none. */
function report(plan: PlannedTask[], state: CrewState): CrewUpdate {
  const results = new Map(Object.entries(state.results));
  const reasons = new Map(Object.entries(state.unfinished));
  const done = plan.filter(({ name }) => results.has(name));
  const used = new Set(done.flatMap(({ dependsOn }) => dependsOn));
  const unfinished = plan
    .filter(({ name }) => !results.has(name))
    .map(({ name }) => [name, reasons.get(name) ?? state.management.ended]);
  const parts = [
    ...done.filter(({ name }) => !used.has(name)).map(({ name }) => results.get(name)),
    ...unfinished.map(([name, reason]) => `The task "${name}" did not finish: ${reason}`),
  ];
  return { messages: [new AIMessage(parts.join("\n\n"))], unfinished: Object.fromEntries(unfinished) };
}

function inSequence(graph: Graph, plan: PlannedTask[]): void {
  let previous = "begin";
  for (const node of [...plan.map(({ node }) => node), "report"]) {
    graph.addEdge(previous, node);
    previous = node;
  }
}

function inParallel(graph: Graph, plan: PlannedTask[]): void {
  for (const { node, dependsOn } of plan)
    graph.addEdge(dependsOn.length > 0 ? dependsOn.map(nodeOf) : "begin", node);
  graph.addEdge(
    plan.map(({ node }) => node),
    "report",
  );
}

function underManager(graph: Graph, plan: PlannedTask[], manager: Manager): void {
  const nodes = plan.map(({ node }) => node);
  const next = ({ management: { assigned, ended } }: CrewState): string => {
    if (assigned) return nodeOf(assigned.task);
    return ended ? "report" : "manager";
  };
  graph.addNode("manager", manager.node).addEdge("begin", "manager");
  graph.addConditionalEdges("manager", next, [...nodes, "manager", "report"]);
  for (const node of nodes) graph.addEdge(node, "manager");
}

/**
 * Compiles agents and tasks to one graph, behind one seal.
 *
 * ```ts
 * const crew = createCrew({ model, agents: { ada: analyst({ workspaceRoot }) }, tasks, checkpointer });
 * const { results } = await crew.seal.run(crew, { messages }, config);
 * ```
 */
export function createCrew(options: CrewOptions): Crew {
  checkCrew(options);
  const { agents, tasks: _tasks, manager: _manager, process, model, checkpointer, store, ...given } = options;
  const plan = planTasks(options);
  const members = new Map<string | undefined, Member>();
  // The first agent makes the seal, if none was given, and the others share it.
  let source: SealSource = given;
  for (const [name, agent] of Object.entries(agents)) {
    const member = createMember(name, { ...agent, model: agent.model ?? model }, source);
    members.set(name, member);
    source = { seal: member.seal };
  }
  const seal = source.seal as Seal;

  const graph = new StateGraph(CrewAnnotation) as unknown as Graph;
  graph.addNode("begin", begin);
  graph.addNode("report", (state) => report(plan, state));
  for (const task of plan) graph.addNode(task.node, (state, config) => runTask(task, members, state, config));
  graph.addEdge(START, "begin").addEdge("report", END);
  const manager = process === "managed" ? createManager(options, plan, seal) : undefined;
  if (manager) underManager(graph, plan, manager);
  else if (process === "parallel") inParallel(graph, plan);
  else inSequence(graph, plan);

  const recursionLimit = plan.length + (manager?.maxRounds ?? 0) + 5;
  return Object.assign(graph.compile({ checkpointer, store }).withConfig({ recursionLimit }), {
    seal,
  }) as never;
}
