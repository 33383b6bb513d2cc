import { type CrewOptions, type CrewTask, invalid } from "./options.js";

export interface PlannedTask extends CrewTask {
  name: string;
  /** Its node in the graph. */
  node: string;
  dependsOn: string[];
}

/** The prefix keeps a task's name apart from the state's keys and the crew's own nodes. */
export const nodeOf = (task: string): string => `task_${task}`;

/** The tasks as listed, except that each follows those that it depends on. */
export function planTasks({ tasks, process = "sequential" }: CrewOptions): PlannedTask[] {
  const planned = new Map<string, PlannedTask>();
  const path: string[] = [];
  let previous: string[] = [];

  function visit(name: string): void {
    if (planned.has(name)) return;
    if (path.includes(name)) {
      throw invalid(`The tasks form a cycle: ${[...path.slice(path.indexOf(name)), name].join(" -> ")}.`);
    }
    const task = tasks[name] as CrewTask;
    path.push(name);
    for (const dependency of task.dependsOn ?? []) visit(dependency);
    path.pop();
    const dependsOn = [...new Set(task.dependsOn ?? (process === "sequential" ? previous : []))];
    planned.set(name, { ...task, name, node: nodeOf(name), dependsOn });
    previous = [name];
  }

  for (const name of Object.keys(tasks)) visit(name);
  return [...planned.values()];
}
