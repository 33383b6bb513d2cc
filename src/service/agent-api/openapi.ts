import { z } from "zod";
import { BODIES } from "./bodies.js";
import { AGENT_HEADER } from "./token.js";

const SUMMARIES: Record<keyof typeof BODIES, string> = {
  challenge: "Say where a call stands, and issue a nonce for it",
  ask: "Record a request for a person's passkey",
  verify: "Check a signed call, claim it and issue its receipt",
  reenter: "Take over a paused or abandoned claim",
  finish: "Store a claimed call's result",
  mark: "Record that a conversation holds untrusted content",
  memory: "Pass a conversation's mark to and from items of long-term memory",
  reserve: "Charge a step's worst case to the budgets of its run and thread",
  settle: "Charge what steps really used",
  bills: "List the tokens and cost of a thread's model requests",
  records: "Add records of calls to the audit log",
  answers: "Note how many resume values a refused call took",
  reject: "Withdraw one of the agent's own requests",
  wait: "Wait up to 20 seconds for a request to be settled",
  trace: "Sign a trace of the agent's own records in one thread",
  pending: "List the agent's requests that await a person",
};

const responses = { 200: { description: "The outcome" }, default: { description: "`{ error, code }`" } };

function describe(name: keyof typeof BODIES): object {
  const schema = z.toJSONSchema(BODIES[name], { io: "input", unrepresentable: "any" });
  return {
    summary: SUMMARIES[name],
    parameters: [{ in: "header", name: AGENT_HEADER, required: true, schema: { type: "string" } }],
    requestBody: { required: true, content: { "application/json": { schema } } },
    responses,
  };
}

export function describeAgentApi(): Record<string, object> {
  const names = Object.keys(BODIES) as (keyof typeof BODIES)[];
  return {
    ...Object.fromEntries(names.map((name) => [`/v1/${name}`, { post: describe(name) }])),
    "/v1/site": { get: { summary: "The address that people open", security: [], responses } },
  };
}
