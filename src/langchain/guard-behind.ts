import type { Guard } from "./types.js";

const guards = new WeakMap<object, Guard>();

/** Notes that `front`, a seal or one of its middlewares or tool nodes, stands for `guard`. */
export function fronting<Front extends object>(guard: Guard, front: Front): Front {
  guards.set(front, guard);
  return front;
}

export function guardBehind(front: unknown): Guard | undefined {
  return guards.get(Object(front));
}
