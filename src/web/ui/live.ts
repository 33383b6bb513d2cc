import { useEffect, useRef, useState } from "preact/hooks";

interface Loaded<Value> {
  /** The last that the service gave. */
  value?: Value;
  /** When it gave that. */
  at?: number;
  /** Set while the latest attempt has failed. `value` may then be out of date, and the screen must say so. */
  error?: unknown;
}

export interface Live<Value> extends Loaded<Value> {
  /** Asks again now. A reply to an earlier question is dropped. */
  refresh(): Promise<void>;
  /** Takes a value that came by another way, such as the reply to a change. */
  accept(value: Value): Promise<void>;
}

/** Loads a value, again when `key` changes, and `everyMs` after each reply. */
export function useLive<Value>(key: string, load: () => Promise<Value>, everyMs?: number): Live<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value> & { key: string }>({ key });
  const latest = useRef({ key, load, everyMs });
  latest.current = { key, load, everyMs };
  const polling = useRef<{ turn: number; timer?: ReturnType<typeof setTimeout> }>({ turn: 0 }).current;

  function stop(): void {
    clearTimeout(polling.timer);
    polling.turn++;
  }

  const refresh = (): Promise<void> => take(latest.current.load);

  async function take(load: () => Promise<Value>): Promise<void> {
    stop();
    const { turn } = polling;
    const { key } = latest.current;
    const news = await load().then(
      (value) => ({ value, at: Date.now(), error: undefined }),
      (error: unknown) => ({ error }),
    );
    if (turn !== polling.turn) return;
    setLoaded((before) => ({ ...(before.key === key && before), ...news, key }));
    if (latest.current.everyMs) polling.timer = setTimeout(refresh, latest.current.everyMs);
  }

  useEffect(() => {
    void refresh();
    return stop;
  }, [key]);
  return { ...(loaded.key === key && loaded), refresh, accept: (value) => take(async () => value) };
}
