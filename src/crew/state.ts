import { Annotation, type BaseChannel, MessagesAnnotation } from "@langchain/langgraph";

type ByTask<Value> = Record<string, Value>;

/** Parallel tasks each add an entry. `null` empties it for a new request. */
function byTask<Value = string>(): BaseChannel<ByTask<Value>, ByTask<Value> | null> {
  return Annotation<ByTask<Value>, ByTask<Value> | null>({
    reducer: (all, more) => (more === null ? {} : { ...all, ...more }),
    default: () => ({}),
  }) as BaseChannel<ByTask<Value>, ByTask<Value> | null>;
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
  /** The parsed answer of each finished task that has a `responseFormat`. */
  structuredResponses: byTask<unknown>(),
  /** Why each other task has none. */
  unfinished: byTask(),
  management: Annotation<Management>(),
});

export type CrewState = typeof CrewAnnotation.State;
export type CrewUpdate = typeof CrewAnnotation.Update;
