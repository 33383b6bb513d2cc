// deepagents places a middleware by its name. One that it puts after the gate acts on calls that are already judged.
import { type AgentMiddleware, type AnyAgentMiddleware, createMiddleware } from "langchain";

export const isSkills = ({ name }: AnyAgentMiddleware): boolean => name === "SkillsMiddleware";

/** `moved` under a name that deepagents does not know, and an empty middleware to fill its usual place. */
function renamed(moved: AnyAgentMiddleware, suffix: string): AnyAgentMiddleware[] {
  return [createMiddleware({ name: moved.name }), { ...moved, name: `${moved.name}-${suffix}` }];
}

export function gateLast(
  others: readonly AnyAgentMiddleware[],
  gate: AgentMiddleware,
  isFork: boolean,
): AnyAgentMiddleware[] {
  // It supplies the tools that skills disclose, which the gate would not know.
  const skills = others.findLast(isSkills);
  return [
    ...others.filter((each) => !isSkills(each)),
    ...(skills ? renamed(skills, "early") : []),
    // A fork's gate would take the place of its parent's, ahead of the fork's own middleware.
    ...(isFork ? renamed(gate, "fork") : [gate]),
  ];
}
