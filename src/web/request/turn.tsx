// The other calls that the model asked for in the same turn.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TurnCall } from "../../service/approvals/views.js";
import { api } from "../api.js";
import { StateBadge } from "../ui/call-state.js";
import { useLive } from "../ui/live.js";
import { Button } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { PATIENCE_MS, requestPath } from "./answer.js";
import { mayChange } from "./outcome.js";

const POLL_MS = 1000;

interface Turn {
  calls: TurnCall[];
  isLoading: boolean;
  refresh(): void;
}

interface TurnProps {
  turn: Turn;
  current: string;
  onOpen(id: string): void;
}

export function useTurn(anyRequest: string): Turn {
  const [path] = useState(`${requestPath(anyRequest)}/turn`);
  const { value, error, refresh } = useLive(
    path,
    () => api<TurnCall[]>(path, undefined, PATIENCE_MS),
    POLL_MS,
  );
  const calls = (value ?? []).map(
    (call): TurnCall => (error && mayChange(call.state) ? { ...call, state: "unknown" } : call),
  );
  return { calls, isLoading: !value && !error, refresh };
}

export function TurnList({ turn: { calls }, current, onOpen }: TurnProps): VNode | null {
  if (calls.length < 2) return null;
  return (
    <nav class="turn" aria-label="Calls in this turn">
      <h2>This turn has {calls.length} requests. Each is answered by itself.</h2>
      <ol>
        {calls.map(({ id, summary, preview, state }) => (
          <li key={id}>
            <a
              href={id}
              aria-current={id === current}
              onClick={(event) => {
                event.preventDefault();
                onOpen(id);
              }}
            >
              <span class="turn-call">
                <Text value={summary} grouped />
                {preview && <Text value={preview} />}
              </span>
              <StateBadge state={state} />
            </a>
          </li>
        ))}
      </ol>
    </nav>
  );
}

export function NextCall({ turn: { calls }, current, onOpen }: TurnProps): VNode | null {
  const waiting = calls.filter(({ id, state }) => id !== current && state === "waiting");
  const [next] = waiting;
  if (!next) return null;
  return <Button onPress={() => onOpen(next.id)}>Next request ({waiting.length} waiting)</Button>;
}
