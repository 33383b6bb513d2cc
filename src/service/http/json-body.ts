import type { Context } from "hono";
import type { z } from "zod";
import { CallsealError } from "../../errors.js";

const MAX_DEPTH = 100;
const MAX_CONTAINERS = 1_000_000;
const STRUCTURE = /["[\]{}]/g;
const QUOTE_OR_ESCAPE = /"|\\./gs;

function endOfString(text: string, from: number): number {
  QUOTE_OR_ESCAPE.lastIndex = from;
  for (let found = QUOTE_OR_ESCAPE.exec(text); found; found = QUOTE_OR_ESCAPE.exec(text)) {
    if (found[0] === '"') return QUOTE_OR_ESCAPE.lastIndex;
  }
  return text.length;
}

/** Counted on the text, because parsing a body of brackets takes fifty times its size in memory. */
function refuseHugeStructure(text: string): void {
  let [depth, containers] = [0, 0];
  for (STRUCTURE.lastIndex = 0; STRUCTURE.test(text); ) {
    const mark = text[STRUCTURE.lastIndex - 1];
    if (mark === '"') STRUCTURE.lastIndex = endOfString(text, STRUCTURE.lastIndex);
    else if (mark === "]" || mark === "}") depth--;
    else if (++depth > MAX_DEPTH)
      throw new CallsealError("invalid_request", `The body is nested over ${MAX_DEPTH} deep.`);
    else if (++containers > MAX_CONTAINERS)
      throw new CallsealError("invalid_request", `The body has over ${MAX_CONTAINERS} lists and objects.`);
  }
}

export function missingBody(): CallsealError {
  return new CallsealError(
    "invalid_request",
    "The body is empty, cut off, or already read by other middleware.",
  );
}

async function readJson({ req }: Context): Promise<unknown> {
  const text = await req.text().catch(() => "");
  if (text === "") throw missingBody();
  try {
    // Most bodies have too few brackets to pass either limit.
    if (text.split(/[[{]/, MAX_DEPTH + 2).length > MAX_DEPTH + 1) refuseHugeStructure(text);
    return JSON.parse(text);
  } catch (error) {
    throw error instanceof CallsealError
      ? error
      : new CallsealError("invalid_request", "The body is not JSON.");
  }
}

export async function jsonBody<Body>(context: Context, schema: z.ZodType<Body>): Promise<Body> {
  const parsed = schema.safeParse(await readJson(context));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new CallsealError("invalid_request", `${issue?.path.join(".") || "The body"}: ${issue?.message}`);
}
