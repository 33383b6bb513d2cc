// The manager only chooses. Its one tool takes the crew's own names, and none of its words reach an agent.
import type { ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { z } from "zod";
import { withPolicy } from "../langchain/tool/with-policy.js";
import type { Seal } from "../seal.js";
import { briefing } from "./briefing.js";
import { createMember, type Outcome } from "./member.js";
import type { CrewOptions } from "./options.js";
import type { PlannedTask } from "./plan.js";
import type { CrewState, CrewUpdate, Management } from "./state.js";

/** A policy entry under this name would replace the tool's own, so it is not one that a user's tool would have. */
const ASSIGN = "crew_assign";

export interface Manager {
  maxRounds: number;
  node(state: CrewState, config: LangGraphRunnableConfig): Promise<CrewUpdate>;
}

function readyTasks(plan: PlannedTask[], { results, unfinished }: CrewState): PlannedTask[] {
  const isDone = (name: string): boolean => Object.hasOwn(results, name);
  return plan.filter(
    ({ name, dependsOn }) => !isDone(name) && !Object.hasOwn(unfinished, name) && dependsOn.every(isDone),
  );
}

function board(ready: PlannedTask[], correction: string | undefined): string {
  const lines = ready.map(({ name, agent, description }) => {
    return `- ${name}${agent ? ` (only for ${agent})` : ""}: ${description}`;
  });
  const ask = `Call ${ASSIGN} once, for one of these tasks. If none is needed, say why in words.`;
  return [correction, ask, ...lines].filter(Boolean).join("\n");
}

function choiceIn(outcome: Outcome, ready: PlannedTask[]): Omit<Management, "rounds"> {
  if ("unfinished" in outcome) return { ended: outcome.unfinished };
  const { reply } = outcome;
  if (reply.type !== "tool") return { ended: `[not_assigned] The manager said: ${reply.text}` };
  const assigned = (reply as ToolMessage).artifact as Management["assigned"];
  const task = ready.find(({ name }) => name === assigned?.task);
  if (task && (task.agent ?? assigned?.agent) === assigned?.agent) return { assigned };
  return { correction: "Your last choice was not a listed task with an agent that may take it." };
}

export function createManager(options: CrewOptions, plan: PlannedTask[], seal: Seal): Manager {
  const { model = options.model, mode, maxRounds = 2 * plan.length } = options.manager ?? {};
  const assign = tool((choice) => ["Assigned.", choice], {
    name: ASSIGN,
    description: "Gives one task to one agent.",
    schema: z.object({
      task: z.enum(Object.keys(options.tasks)),
      agent: z.enum(Object.keys(options.agents)),
    }),
    responseFormat: "content_and_artifact",
    returnDirect: true,
  });
  const roster = Object.entries(options.agents).map(
    ([name, { role, goal }]) => `- ${name}, ${role}: ${goal}`,
  );
  const member = createMember(
    "manager",
    {
      role: "Manager",
      goal: "Meet the user's request by giving each task to the agent that suits it.",
      backstory: ["Your agents:", ...roster].join("\n"),
      tools: [withPolicy(assign, { risk: "read", trustedOutput: true })],
      model,
      mode,
      maxSteps: 3,
    },
    { seal },
  );
  return {
    maxRounds,
    async node(state, config): Promise<CrewUpdate> {
      const { rounds, correction } = state.management;
      const ready = readyTasks(plan, state);
      if (ready.length === 0)
        return { management: { rounds, ended: "[skipped] A task before it did not finish." } };
      if (rounds >= maxRounds) {
        return { management: { rounds, ended: `[round_limit] The manager used its ${maxRounds} rounds.` } };
      }
      const messages = briefing(seal, state, Object.keys(state.results), board(ready, correction));
      return { management: { rounds: rounds + 1, ...choiceIn(await member.work(messages, config), ready) } };
    },
  };
}
