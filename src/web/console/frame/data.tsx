// Keeps what a view shows current, and says so when it cannot.
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { messageOf } from "../../../errors.js";
import { type Live, useLive } from "../../ui/live.js";
import { Loading } from "../../ui/page.js";
import { Notice, Time } from "../../ui/parts.js";
import { isSignedOut, list } from "../service.js";

const POLL_MS = 2000;

/** What is on screen, by how to load it again. */
const shown = new Set<() => Promise<void>>();

/** Called when the service says that nobody is signed in. */
export const SessionEnded = createContext<() => void>(() => {});

/** After a change, or an attempt at one. */
export async function refreshAll(): Promise<void> {
  await Promise.all([...shown].map((refresh) => refresh()));
}

/** `useLive`, which also loads again after each change, and notices the end of the session. 0 turns polling off. */
export function useData<Value>(key: string, load: () => Promise<Value>, everyMs = POLL_MS): Live<Value> {
  const live = useLive(key, load, everyMs);
  const sessionEnded = useContext(SessionEnded);
  useEffect(() => {
    shown.add(live.refresh);
    return () => shown.delete(live.refresh);
  }, []);
  useEffect(() => {
    if (isSignedOut(live.error)) sessionEnded();
  }, [live.error]);
  return live;
}

export function useList<Row>(path: string): Live<Row[]> {
  return useData(path, () => list<Row>(path));
}

interface LoadedProps<Value> {
  live: Live<Value>;
  children(value: Value): ComponentChildren;
}

/** Draws the value once it has come, under a warning while it may be out of date. */
export function Loaded<Value>({ live: { value, at, error }, children }: LoadedProps<Value>): VNode {
  return (
    <>
      {error !== undefined && (
        <div role="alert">
          <Notice
            tone="caution"
            icon="warning"
            title={at ? "This may be out of date" : "This could not load"}
          >
            {messageOf(error)}{" "}
            {at && (
              <>
                What you see is from <Time at={at} />.
              </>
            )}
          </Notice>
        </div>
      )}
      {value === undefined ? error === undefined && <Loading /> : children(value)}
    </>
  );
}
