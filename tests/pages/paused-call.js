import { ask, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";

/** A real agent, paused on a call that needs a passkey. `options` are the seal's. */
export async function pausedCall(args, options) {
  const seal = openSeal({ tools: { transfer: { risk: "destructive" } } }, options);
  const transfer = spyTool("transfer");
  const agent = WAYS_IN.middleware({ seal, tools: [transfer], turns: [{ name: "transfer", args }] });
  await agent.invoke(ask(), thread());
  const [request] = await seal.pending();
  return { ...request, seal, runs: transfer.runs, resume: () => agent.invoke(resume(), thread()) };
}
