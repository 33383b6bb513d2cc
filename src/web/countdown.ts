import { serviceTime } from "./api.js";
import { el } from "./dom.js";

/** A moment in the reader's own time zone. */
export function localTime(iso: string): HTMLElement {
  const text = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return el("time", { datetime: iso, title: iso }, text);
}

/** The time left, live. It stops once it leaves the page. As a `timer`, screen readers do not read each tick. */
export function countdown(expiresAt: string, onExpired: () => void): HTMLElement {
  const timer = el("span", { class: "countdown", role: "timer" });
  const secondsLeft = (): number => Math.max(0, Math.ceil((Date.parse(expiresAt) - serviceTime()) / 1000));
  const draw = (): void => {
    timer.textContent = `in ${duration(secondsLeft())}`;
    timer.classList.toggle("urgent", secondsLeft() < 60);
  };
  const ticking = setInterval(() => {
    if (timer.isConnected && secondsLeft() > 0) return draw();
    clearInterval(ticking);
    if (timer.isConnected) onExpired();
  }, 500);
  draw();
  return timer;
}

function duration(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}
