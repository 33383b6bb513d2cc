// Served by `npx langgraphjs dev`, which supplies the checkpointer. Each table waits for its own signature.
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { tool } from "langchain";
import { z } from "zod";

const dropTable = tool(
  ({ table }) => {
    console.log(`Dropping ${table}.`);
    return `Dropped ${table}.`;
  },
  { name: "drop_table", description: "Drop a table.", schema: z.object({ table: z.string() }) },
);

export const { graph } = createSecuredAgent({
  model: scriptedModel([["drafts", "orders"].map((table) => ({ name: "drop_table", args: { table } }))]),
  tools: [dropTable],
  policy: { tools: { drop_table: { risk: "destructive" } } },
});
