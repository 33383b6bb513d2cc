import type { Progress } from "../audit/walk-log.js";

const WIDTH = 30;
const CLEAR_LINE = "\r\x1b[K";

/** Draws a bar on standard error while `work` runs, if that is a terminal. */
export async function withProgress<Result>(work: (progress?: Progress) => Promise<Result>): Promise<Result> {
  if (!process.stderr.isTTY) return work();
  let drawn = -1;
  return work((done, total) => {
    const percent = Math.floor((100 * done) / total);
    if (percent === drawn) return;
    drawn = percent;
    const bar = "#".repeat((WIDTH * percent) / 100).padEnd(WIDTH, "-");
    process.stderr.write(`${CLEAR_LINE}[${bar}] ${percent}% of ${total} records`);
  }).finally(() => process.stderr.write(CLEAR_LINE));
}
