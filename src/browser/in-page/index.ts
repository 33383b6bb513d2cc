// This folder runs in the page. The build bundles it into one script, which defines `inPage`.
import type { PageCalls } from "../page-calls.js";
import { act, newMemory } from "./act.js";
import { read } from "./read.js";
import { isVisible, newSight } from "./visibility.js";

/** Made once for each document. Its refs start with `prefix`. */
export function openCalls(prefix: string): PageCalls {
  const memory = newMemory(prefix);
  return {
    read: () => read(memory),
    hasRef: (ref) => memory.refs.has(ref),
    act: (ref, claim, action) => act(memory, ref, claim, action),
    shows: (element) => isVisible(element as Element, newSight()),
  };
}
