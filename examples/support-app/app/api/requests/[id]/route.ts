import { CallsealError } from "callseal";
import { z } from "zod";
import { support } from "@/lib/agent";
import { currentUser } from "@/lib/session";

const Body = z.object({ answer: z.enum(["confirm", "cancel"]), amount: z.number().min(0.01).optional() });

/** The customer's answer. callseal refuses it unless the request is this customer's to answer. */
export async function POST(request: Request, { params }: { params: Promise<{ id: string }> }) {
  const user = await currentUser();
  if (!user) return new Response("Sign in first.", { status: 401 });
  const body = Body.safeParse(await request.json().catch(() => null));
  if (!body.success) return new Response("Give an answer, and an amount above zero.", { status: 400 });

  const { answer, amount } = body.data;
  const { id } = await params;
  const { seal } = await support();
  try {
    if (answer === "cancel") await seal.reject(id, { user, reason: "The customer cancelled it." });
    else await seal.confirm(id, { user, edit: amount ? { amount } : undefined });
    return new Response(null, { status: 204 });
  } catch (error) {
    if (!(error instanceof CallsealError)) throw error;
    console.warn(error.message);
    return new Response("That answer was not accepted.", { status: 409 });
  }
}
