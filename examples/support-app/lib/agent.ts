import { join } from "node:path";
import { createSeal } from "callseal";
import { deepseekModel } from "callseal/deepseek";
import { createAgent, type ToolRuntime, tool } from "langchain";
import { z } from "zod";
import { ScriptedModel } from "./scripted-model";
import type { Customer } from "./session";
import { inMemory, onPostgres, ordersOf, type Storage } from "./storage";

const contextSchema = z.object({ user: z.object({ id: z.string() }) });
type Runtime = ToolRuntime<unknown, typeof contextSchema>;

function shopTools(storage: Storage) {
  async function lookUp(id: string, { context }: Runtime) {
    const order = (await ordersOf(storage, context.user.id)).find((order) => order.id === id);
    if (!order) throw new Error("This customer has no such order.");
    return JSON.stringify(order);
  }
  return [
    tool(({ id }, runtime: Runtime) => lookUp(id, runtime), {
      name: "get_order",
      description: "Look up one of the customer's orders.",
      schema: z.object({ id: z.string() }),
    }),
    // Whose order it is, how much is left and who must agree are all in policy.yaml.
    tool(
      async ({ id, amount }, runtime: Runtime) => {
        await storage.refund(id, amount);
        return lookUp(id, runtime);
      },
      {
        name: "refund",
        description: "Refund dollars to the card that paid for an order.",
        schema: z.object({ id: z.string(), amount: z.number().min(0.01), card_id: z.string() }),
      },
    ),
  ];
}

async function start() {
  const { CALLSEAL_DATABASE, APP_URL, PORT = 3000, DEEPSEEK_API_KEY } = process.env;
  const storage = CALLSEAL_DATABASE ? await onPostgres(CALLSEAL_DATABASE) : inMemory();
  // With CALLSEAL_DATABASE and CALLSEAL_KEY it uses PostgreSQL, and otherwise its embedded store.
  const seal = createSeal({
    // Spelled this way, the file is copied into a standalone build.
    policy: join(process.cwd(), "policy.yaml"),
    user: (config) => config.context?.user,
    url: `${APP_URL ?? `http://localhost:${PORT}`}/approvals`,
  });
  const agent = createAgent({
    model: DEEPSEEK_API_KEY ? deepseekModel() : new ScriptedModel({}),
    systemPrompt: "You are a shop's support agent. Look an order up before you refund it. Write plain text.",
    tools: shopTools(storage),
    contextSchema,
    checkpointer: storage.checkpointer,
    middleware: [seal.middleware()],
  });
  return { seal, agent, storage };
}

const shared = globalThis as { support?: ReturnType<typeof start> };

/** One for the process, made at the first request, so that a build needs no database. */
export function support() {
  shared.support ??= start().catch((error) => {
    shared.support = undefined;
    throw error;
  });
  return shared.support;
}

/** The session decides the user and the thread. Nothing that the browser sends can name either. */
export function configFor(user: Customer) {
  return { configurable: { thread_id: `support:${user.id}` }, context: { user: { id: user.id } } };
}
