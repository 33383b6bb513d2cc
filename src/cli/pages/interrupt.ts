/** Keeps the process alive until Ctrl+C, or until it is told to end. */
export function untilInterrupted(): Promise<void> {
  const alive = setInterval(() => {}, 2 ** 30);
  return new Promise((resolve) => {
    const end = (): void => {
      clearInterval(alive);
      process.off("SIGINT", end).off("SIGTERM", end);
      resolve();
    };
    process.on("SIGINT", end).on("SIGTERM", end);
  });
}
