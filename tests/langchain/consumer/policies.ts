// Compiled, never run. Each `@ts-expect-error` is a mistake that must not compile.
import type { StructuredToolInterface } from "@langchain/core/tools";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { createSeal, createSecuredAgent, definePolicy, type ToolPolicy, withPolicy } from "callseal";
import { scriptedModel } from "callseal/testing";
import { type InferAgentTools, tool } from "langchain";
import { z } from "zod";
import { z as z3 } from "zod/v3";

const run = (): string => "Done.";
const pay = tool(run, {
  name: "pay",
  schema: z.object({
    amount: z.number(),
    to: z.string(),
    fee: z.number().optional(),
    items: z.array(z.object({ price: z.number() })),
    tags: z.array(z.string()),
    extra: z.record(z.string(), z.unknown()),
  }),
});
const save = tool(run, {
  name: "save",
  schema: z3.object({ path: z3.string(), copy: z3.string().optional() }),
});
const json = tool(run, { name: "json", schema: { type: "object", properties: { n: { type: "number" } } } });
const text = tool(run, { name: "text", schema: z.string() });
const renamed = tool(run, {
  name: "renamed",
  schema: z3.object({ file: z3.string() }).transform(({ file }) => ({ path: file })),
});
declare const fromServer: StructuredToolInterface;
const risk = "write";

withPolicy(pay, {
  risk,
  allow: { "items.price": { max: 5 }, "items.*.price": { min: 0 }, "tags.*": { maxLength: 9 } },
  autoApprove: { to: (to, args) => to.endsWith("@team.example") && args.fee < 5, "extra.any": { max: 1 } },
  rules: [{ require: async ({ args, user }) => args.to === user.id }, { require: "args.amount < 5" }],
  destinations: ["to"],
  limits: [{ sum: "items.price", max: 9, per: "24h" }],
}).name satisfies "pay";
withPolicy(pay, { risk, autoApprove: (args) => args.fee < 5 });
withPolicy(save, { risk, paths: ["path", "copy?"] });
withPolicy(renamed, { risk, paths: ["path"] });
withPolicy(json, { risk, paths: ["any"], allow: (args) => args.any > 1 });
withPolicy(text, { risk, allow: { input: { maxLength: 5 } } });
withPolicy(fromServer, { risk, urls: ["any"], allow: { any: (value) => value > 1 } });
declare const declared: ToolPolicy;
const inferred = { risk: "write" as const, paths: ["path"], allow: { path: { maxLength: 9 } } };
withPolicy(pay, declared);
withPolicy(save, inferred);
withPolicy(save, { ...declared, retries: 1 });
[pay, save].map((each) => withPolicy(each, { risk }));
export const asRead = <Tool extends StructuredToolInterface>(each: Tool): Tool =>
  withPolicy(each, { risk: "read" });

// @ts-expect-error
withPolicy(pay, { risk, allow: { ammount: { max: 5 } } });
// @ts-expect-error
withPolicy(pay, { risk, allow: { amount: { max: 5 }, "items.prise": { max: 5 } } });
// @ts-expect-error
withPolicy(pay, { risk, autoApprove: (args) => !(args.ammount > 500) });
// @ts-expect-error
withPolicy(pay, { risk, autoApprove: { to: (to, args) => to !== args.form } });
// @ts-expect-error
withPolicy(pay, { risk, rules: [{ require: ({ args }) => args.ammount < 5 }] });
// @ts-expect-error
withPolicy(pay, { risk, destinations: ["to", "too"] });
// @ts-expect-error
withPolicy(pay, { risk, limits: [{ sum: "ammount", max: 9, per: "24h" }] });
// @ts-expect-error
withPolicy(pay, { risk, secrets: { KEY: ["too"] } });
// @ts-expect-error
withPolicy(pay, { risk, examples: [{ args: { ammount: 1 }, verdict: "agent" }] });
// @ts-expect-error
withPolicy(save, { risk, paths: ["pth?"] });
// @ts-expect-error
withPolicy(save, { risk, urls: ["url"] });
// @ts-expect-error
withPolicy(save, { risk, command: "cmd" });

const tools = [pay, save, json];
const policy = definePolicy(tools, {
  maxRisk: "write",
  tools: {
    pay: { risk, autoApprove: (args) => args.amount < 5, allow: { "items.price": { max: 5 } } },
    save: { risk, paths: ["path", "copy?"] },
    json: { risk, paths: ["any"] },
    "db_*": { risk, allow: (args) => args.any > 1 },
  },
});
definePolicy([pay, fromServer], {
  tools: { pay: { risk, allow: (args) => args.amount < 5 }, any: { risk } },
});
// @ts-expect-error
definePolicy(tools, { tools: { save: { risk }, pya: { risk } } });
// @ts-expect-error
definePolicy(tools, { tools: { pay: { risk, autoApprove: (args) => !(args.ammount > 500) } } });
// @ts-expect-error
definePolicy(tools, { tools: { save: { risk, paths: ["to"] } } });
// @ts-expect-error
definePolicy([pay, fromServer], { tools: { pay: { risk, allow: { ammount: { max: 5 } } } } });

const [model, seal] = [scriptedModel([]), createSeal({ policy })];
createReactAgent({ llm: model, tools: seal.toolNode(tools) });
const agent = createSecuredAgent({ model, seal, tools: [pay, save] });
type ToolName = InferAgentTools<typeof agent>[number]["name"];
"pay" satisfies ToolName;
// @ts-expect-error
"pya" satisfies ToolName;
