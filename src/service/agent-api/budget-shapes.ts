// The parts of a budget's requests and replies, which the service and its client both check.
import { z } from "zod";
import { BUDGET_KINDS } from "../../policy/budget.js";

const figure = z.number().min(0);

export const amounts = z.partialRecord(z.enum(BUDGET_KINDS), figure);
export const shortfall = z.object({
  scope: z.enum(["run", "thread"]),
  kind: z.enum(BUDGET_KINDS),
  limit: figure,
  spent: figure,
});
export const bill = z.partialRecord(
  z.enum(["tokens", "cny", "usd"]),
  z.object({ cacheHit: figure, cacheMiss: figure, output: figure, total: figure }),
);
