import { type StructuredTool, tool } from "@langchain/core/tools";
import { z } from "zod";
import { withPolicy } from "../langchain/tool/with-policy.js";
import { evaluate, FUNCTION_NAMES, MAX_EXPRESSION_LENGTH } from "./arithmetic.js";

/** Shows only the digits that a double holds reliably. */
function show(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  return Number.isInteger(value) ? value.toExponential(14) : String(Number(value.toPrecision(15)));
}

export function calculateTool(): StructuredTool {
  return withPolicy(
    tool(({ expression }) => show(evaluate(expression)), {
      name: "calculate",
      description: `Evaluates arithmetic in floating point, to about 15 digits. Has + - * / ^, % (remainder), brackets, pi, e and ${FUNCTION_NAMES}. Angles are in radians.`,
      schema: z.object({
        expression: z.string().max(MAX_EXPRESSION_LENGTH).describe("Such as round(1200 * 1.05^3, 2)"),
      }),
    }),
    { risk: "read" },
  );
}
