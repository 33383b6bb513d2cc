import { Annotation, type BaseChannel, MessagesAnnotation } from "@langchain/langgraph";

export type ByTask = Record<string, string>;

/** Parallel tasks each add an entry. `null` empties it for a new request. */
function byTask(): BaseChannel<ByTask, ByTask | null> {
  return Annotation<ByTask, ByTask | null>({
    reducer: (all, more) => (more === null ? {} : { ...all, ...more }),
    default: () => ({}),
  }) as BaseChannel<ByTask, ByTask | null>;
}

export interface Management {
  rounds: number;
  assigned?: { task: string; agent: string };
  /** Why the last choice was not followed. */
  correction?: string;
  /** Why no more tasks are assigned. */
  ended?: string;
}

export const CrewAnnotation = Annotation.Root({
  ...MessagesAnnotation.spec,
  /** The answer of each finished task. */
  results: byTask(),
  /** Why each other task has none. */
  unfinished: byTask(),
  management: Annotation<Management>(),
});

export type CrewState = typeof CrewAnnotation.State;
export type CrewUpdate = typeof CrewAnnotation.Update;
