import type { SealContext } from "./types.js";

const guards = new WeakMap<object, SealContext>();

/** Notes that `front`, a seal or one of its middlewares or tool nodes, stands for `guard`. */
export function registerSeal<Front extends object>(guard: SealContext, front: Front): Front {
  guards.set(front, guard);
  return front;
}

export function guardBehind(front: unknown): SealContext | undefined {
  return guards.get(Object(front));
}
