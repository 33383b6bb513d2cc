// This folder runs in the page. The build bundles it into one script, which defines `inPage`.
import type { PageCalls } from "../page-calls.js";
import { finish, prepare } from "./act.js";
import { controlValue, type Memory } from "./elements.js";
import { guardInput } from "./guard.js";
import { cover, textBlocks, unmark } from "./marks.js";
import { adopt, read } from "./read.js";
import { isVisible, newSight } from "./visibility.js";

const willEnd = ({ playState, effect }: Animation): boolean =>
  playState === "running" && Number(effect?.getComputedTiming().endTime) <= 1000;

/** Made once for each document. Its refs start with `prefix`. */
export function openCalls(prefix: string): PageCalls {
  const memory: Memory = {
    prefix,
    refs: new Map(),
    latest: new WeakMap(),
    aria: new WeakMap(),
    unpaired: new WeakSet(),
    masks: new WeakMap(),
    typed: new WeakMap(),
  };
  let blocks: Element[] = [];
  guardInput(memory);
  return {
    adopt: (snapshot) => adopt(memory, snapshot),
    read: (snapshot) => (adopt(memory, snapshot) || snapshot.isLast ? read(memory) : undefined),
    hasRef: (ref) => memory.refs.has(ref),
    prepare: (ref, claim, action, mark) => prepare(memory, ref, claim, action, mark),
    finish: () => finish(memory),
    valueAt(ref) {
      const element = memory.refs.get(ref)?.element;
      return element?.isConnected
        ? (controlValue(element, memory, newSight()) ?? element.ariaChecked ?? undefined)
        : undefined;
    },
    isAnimating: () => document.getAnimations().some(willEnd),
    shows: (element) => isVisible(element as Element, newSight()),
    markRoot: (mark) => document.documentElement.setAttribute(mark, ""),
    markElement: (element, mark) => (element as Element).setAttribute(mark, ""),
    texts() {
      const found = textBlocks();
      blocks = [...found.keys()];
      return [...found.values()];
    },
    cover: (indexes, mark) =>
      cover(
        memory,
        blocks.filter((_, index) => indexes.includes(index)),
        mark,
      ),
    unmark,
  };
}
