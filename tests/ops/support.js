import { testService } from "callseal/testing";
import { onTestFinished } from "vitest";
import { CLI } from "../support/agents.js";
import { connectAgent, startReplica } from "../support/replica.js";
import { runNode } from "../support/workers.js";

export async function replica(flags) {
  const started = await startReplica(flags);
  onTestFinished(() => started.stop("SIGKILL"));
  return started;
}

export async function service(options) {
  const started = await testService(options);
  onTestFinished(started.close);
  return started;
}

export async function agentAt({ url }, credentials, settings) {
  const agent = await connectAgent({ ...credentials, url }, settings);
  onTestFinished(() => agent.close());
  return agent;
}

export function audit(command, store) {
  return runNode(
    CLI,
    "audit",
    command,
    ...Object.entries(store).flatMap(([name, value]) => [`--${name}`, value]),
  );
}
