import { describe } from "vitest";
import { ask, BARE, openSeal, thread, WAYS_IN } from "../support/agents.js";

export const READ = { risk: "read" };
export const WRITE = { risk: "write", afterUntrusted: "allow" };
export const PASSKEY = { risk: "destructive" };

/** One turn that calls the tool named "act" once for each set of arguments. */
export const act = (...argsList) => [argsList.map((args) => ({ name: "act", args }))];

/** Builds agents that come in by `way`. `policy` is that of the tool named "act". */
export function wayIn(way) {
  function sealed(policy, tools, turns = act({}), options = {}) {
    const seal = openSeal({ tools: policy ? { act: policy } : {} });
    return { seal, agent: WAYS_IN[way]({ seal, tools: [tools].flat(), turns, ...options }) };
  }
  return {
    way,
    sealed,
    bare: (tools, turns = act({}), options = {}) => BARE[way]({ tools: [tools].flat(), turns, ...options }),
    run: (...parts) => sealed(...parts).agent.invoke(ask(), thread()),
  };
}

export const eachWay = (suite) => describe.each(Object.keys(WAYS_IN))("%s", (way) => suite(wayIn(way)));

export async function collect(stream) {
  const chunks = [];
  for await (const chunk of await stream) chunks.push(chunk);
  return chunks;
}
