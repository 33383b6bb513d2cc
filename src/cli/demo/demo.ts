import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Command, MemorySaver } from "@langchain/langgraph";
import type { AuditEntry, CallRecord } from "../../audit/events.js";
import { readLog } from "../../audit/read-log.js";
import type { ApprovalRequest } from "../../gate/call.js";
import { createSeal, type Seal } from "../../seal.js";
import { createSecuredAgent } from "../../secured-agent.js";
import { scriptedModel, testApprover } from "../../testing/index.js";
import { printable } from "../../visible.js";
import { verify } from "../audit/audit.js";
import { withService } from "../home.js";
import { enroll } from "../pages/enroll.js";
import { openShop, SCRIPT, TASK, USER } from "./shop.js";

async function wantsRealPasskey(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // While it reads, the terminal gets Ctrl+C in place of the process, and Ctrl+D closes it with no answer.
  terminal.once("SIGINT", () => process.exit(130));
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question("Sign it with your own passkey, in a browser on this machine? [y/N] ", resolve);
  });
  terminal.close();
  return /^\s*y/i.test(answer);
}

async function getSignature(seal: Seal, request: ApprovalRequest): Promise<void> {
  console.log(
    `\n${request.tool} ${printable(JSON.stringify(request.args))} waits for a passkey. ${request.why}`,
  );
  if (await wantsRealPasskey()) {
    await enroll({ home: seal.home, name: "callseal demo" });
    console.log(`Now approve or reject the payment:\n  ${request.url}`);
  } else {
    console.log("A software passkey stands in for you. It goes through the same WebAuthn checks.");
    await (await testApprover(seal)).approve(request.id);
  }
}

function inWords({ outcome, verdict, reason }: CallRecord): string {
  if (outcome === "refused") return `denied (${reason})`;
  if (outcome === "paused") return "waits for a passkey";
  if (outcome === "replayed") return "replayed from the ledger, not run again";
  if (outcome !== "ran") return outcome;
  return {
    allow: "allowed",
    agent: "signed by the agent's key",
    confirm: "confirmed by its user",
    passkey: "signed by a passkey",
    deny: "denied",
  }[verdict];
}

function printCalls(home: string): Promise<void> {
  return withService({ home }, async ({ core }) => {
    console.log("\nWhat the audit log recorded:");
    for await (const { body } of readLog(core.database)) {
      const entry: AuditEntry = JSON.parse(body);
      if (entry.kind === "call") console.log(`  ${printable(entry.tool).padEnd(14)}${inWords(entry)}`);
    }
  });
}

async function play(folder: string, live: boolean): Promise<void> {
  const model = live ? "deepseek:deepseek-flash" : scriptedModel(SCRIPT);
  const { tools, policy, payments } = openShop(folder);
  const seal: Seal = createSeal({
    policy,
    user: () => USER,
    service: false,
    home: join(folder, "home"),
    onApproval: (request) => getSignature(seal, request),
  });
  const agent = createSecuredAgent({
    model,
    tools,
    seal,
    checkpointer: new MemorySaver(),
  });
  const thread = { configurable: { thread_id: "demo" } };

  const about = live
    ? "The model is DeepSeek's, billed to your key."
    : "The model is scripted, so it needs no key.";
  console.log(`callseal demo: a real LangGraph agent in a scratch folder. ${about}`);
  console.log(`Task, from ${USER.id}: ${TASK}`);
  const first = await agent.invoke({ messages: [{ role: "user", content: TASK }] }, thread);
  const atPause = (await agent.graph.getState(thread)).config;
  // A live model may finish without asking to pay.
  const paused = Boolean(first.__interrupt__?.length);
  const { messages } = paused ? await seal.run(agent, new Command({ resume: "wake" }), thread) : first;

  console.log("\nWhat the model was told:");
  for (const { type, name, text } of messages) {
    if (type === "tool") console.log(`  ${String(name).padEnd(14)}${printable(text)}`);
  }
  if (live) console.log(`\nIts answer: ${printable(messages.at(-1)?.text ?? "")}`);
  console.log(`\nPayments made: ${payments.length}.`);
  if (paused) {
    console.log("Replaying the call that waited, from its old checkpoint.");
    // It stops after the tools, since a live model could go on to make new calls.
    await agent.graph.invoke(new Command({ resume: "wake" }), {
      ...atPause,
      interruptAfter: ["tools"] as never,
    });
    console.log(`Payments made after the replay: ${payments.length}.`);
  }

  await seal.close();
  await printCalls(seal.home);
  console.log();
  await verify({ home: seal.home });
}

export async function demo({ live = false }: { live?: boolean }): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "callseal-demo-"));
  process.once("SIGINT", () => process.exit(130));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  await play(folder, live);
}
