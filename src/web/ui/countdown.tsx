import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { serviceTime } from "../api.js";

/** The time left, live. As a `timer`, screen readers do not read each tick. */
export function Countdown({ until, onEnd }: { until: string; onEnd?(): void }): VNode {
  const [now, setNow] = useState(serviceTime);
  const seconds = Math.max(0, Math.ceil((Date.parse(until) - now) / 1000));
  const hasEnded = seconds === 0;
  useEffect(() => {
    if (hasEnded) return onEnd?.();
    const ticking = setInterval(() => setNow(serviceTime()), 500);
    return () => clearInterval(ticking);
  }, [hasEnded]);
  return (
    <span class={seconds < 60 ? "countdown urgent" : "countdown"} role="timer">
      in {duration(seconds)}
    </span>
  );
}

function duration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}
