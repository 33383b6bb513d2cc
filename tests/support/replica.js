// `callseal serve` in a process of its own, and an agent's link to it. The benchmarks use these too.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { canonicalJson, challengeOf } from "callseal/verify";
import { connect, INTENT_VERSION, resolveService, sha256 } from "../../dist/internals/client.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const HASH = "A".repeat(43);

/** Each entry of `flags` becomes `--name value`. With `quiet`, the log after the first line is not kept. */
export async function startReplica(flags, { quiet = false, nodeFlags = [] } = {}) {
  const words = Object.entries({ port: 0, ...flags }).flatMap(([name, value]) => [
    `--${name}`,
    String(value),
  ]);
  const child = spawn(process.execPath, [...nodeFlags, CLI, "serve", ...words]);
  const output = { stdout: "", stderr: "" };
  const exited = once(child, "close").then(([code, signal]) => signal ?? code);
  child.stderr.on("data", (chunk) => {
    output.stderr += chunk;
  });
  const port = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(output.stderr)));
    let port;
    child.stdout.on("data", (chunk) => {
      if (!(quiet && port)) output.stdout += chunk;
      port ??= /"port":(\d+)/.exec(output.stdout)?.[1];
      if (port) resolve(port);
    });
  });
  function stop(signal = "SIGTERM") {
    child.kill(signal);
    return exited;
  }
  return { url: `http://localhost:${port}`, pid: child.pid, output, stop };
}

/** The real client, as the agent of a `testService`. */
export function connectAgent({ url, apiKey, agentKey }, settings) {
  return connect(resolveService({ url, apiKey, agentKey, ...settings }), "");
}

export const payCall = (task, thread = "thread") => ({ thread, task, tool: "pay" });
export const newLease = () => ({ holder: randomBytes(8).toString("hex"), ms: 30_000 });

/** Asks for a challenge and signs it. The result suits both `ask` and `verify`. */
export async function signCall(agent, task, args = { to: "acct-1", amount: 25 }, thread = undefined) {
  const { nonce, expiresAt } = await agent.challenge(payCall(task, thread), 60_000);
  const intent = {
    version: INTENT_VERSION,
    agent: agent.agentId,
    ...payCall(task, thread),
    args,
    policy: HASH,
    nonce,
    expiresAt,
  };
  const signature = agent.signer.sign(Buffer.from(challengeOf(intent), "base64url"));
  const signed = { intent, signature, charges: [], recipients: [], inputHash: HASH };
  return { ...signed, lease: newLease(), answers: 0, sideEffect: true, quorum: 0 };
}

/** Records a request for a person, and resolves to its id. */
export async function askPerson(agent, task) {
  const id = randomBytes(16).toString("hex");
  await agent.ask({ ...(await signCall(agent, task)), id, why: "It pays.", quorum: 1 });
  return id;
}

/** The ledger's line for `payCall` just after its claim. */
export const justClaimed = ({ intent }) => ({
  attempt: 1,
  state: "running",
  argsHash: sha256(canonicalJson(intent.args)),
  signedBy: "agent",
});
