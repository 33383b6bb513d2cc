/** Needs `--expose-gc`. */
export function heapMb() {
  globalThis.gc();
  return Math.round(process.memoryUsage().heapUsed / 2 ** 20);
}

// The soak loads this file into a service, and asks with a signal.
process.on("SIGUSR2", () => console.error(`heap ${heapMb()}`));
