import { useCallback, useEffect, useRef, useState } from "react";
import type { Update, View } from "@/lib/view";

async function* updatesIn(response: Response): AsyncGenerator<Update> {
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

/** Follows the customer's chat. If the stream ends early, it asks again, and any replica can answer. */
export function useChat() {
  const [view, setView] = useState<View>();
  const [words, setWords] = useState("");
  const [unsent, setUnsent] = useState<string>();
  const [running, setRunning] = useState(false);
  const current = useRef<AbortController>(undefined);

  const send = useCallback(async (text?: string) => {
    current.current?.abort();
    current.current = new AbortController();
    const { signal } = current.current;
    if (text) setUnsent(undefined);
    setRunning(Boolean(text));
    let unfinished = true;
    try {
      const response = await fetch("/api/chat", { method: "POST", body: JSON.stringify({ text }), signal });
      if (response.status === 401) return location.reload();
      for await (const update of updatesIn(response)) {
        text = undefined;
        if ("words" in update) setWords((words) => words + update.words);
        else {
          unfinished = update.view.unfinished;
          setView(update.view);
          setWords("");
          if (update.view.requests.length > 0) setRunning(true);
        }
      }
    } catch (error) {
      if (!signal.aborted) console.warn(error);
    }
    if (signal.aborted) return;
    setRunning(false);
    // The text is never sent again by itself, since it could ask for a second refund.
    if (text) setUnsent(text);
    if (unfinished) setTimeout(() => signal.aborted || send(), 1000);
  }, []);

  useEffect(() => {
    send();
    return () => current.current?.abort();
  }, [send]);

  // The customer may write during a pause, which withdraws the request, but not while the agent works.
  const busy = running && view?.requests.length === 0;
  return { view, words, unsent, busy, send };
}
