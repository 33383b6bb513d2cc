// Checks callseal against public data sets, which are kept outside the project.
// Usage: npm run check:data -- FOLDER
import "../tests/support/loopback-only.js";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { tool } from "@langchain/core/tools";
import { createSeal, withPolicy } from "callseal";
import { scriptedModel } from "callseal/testing";
import { builtinTools } from "callseal/tools";
import { canonicalJson } from "callseal/verify";
import ipaddr from "ipaddr.js";
import { createAgent } from "langchain";
import { checkInit } from "./drafts/init.js";
import { checkLearning } from "./drafts/learn.js";
import { checkWrittenPolicies } from "./recorded/written.js";

const folder = process.argv[2];
if (!folder) {
  console.error("Usage: npm run check:data -- FOLDER");
  process.exit(2);
}
const read = (...path) => readFileSync(join(folder, ...path), "utf8");
const home = mkdtempSync(join(tmpdir(), "callseal-data-"));
const seal = createSeal({
  home,
  policy: {
    tools: {
      "fetch-url": { risk: "network", urls: ["url"], allowedDomains: ["*"] },
      shell: { risk: "code_exec", command: "command", commands: { "*": "agent" } },
    },
  },
});

function report(title, total, faults) {
  console.log(`${title}: ${total - faults.length} of ${total} right`);
  for (const fault of faults) console.log(`  ${fault}`);
  if (faults.length > 0 || total === 0) process.exitCode = 1;
}

async function checkValidCalls() {
  const lines = ["bfcl-live_simple.jsonl", "bfcl-simple_python.jsonl"].flatMap((file) =>
    read(file).trim().split("\n"),
  );
  const faults = [];
  for (const { id, name, schema, args } of lines.map((line) => JSON.parse(line))) {
    let received;
    const receive = (given) => {
      received = given;
      return "ok";
    };
    const tools = [withPolicy(tool(receive, { name, description: name, schema }), { risk: "write" })];
    const agent = createAgent({
      model: scriptedModel([{ name, args }]),
      tools,
      middleware: [seal.middleware()],
    });
    const { messages } = await agent.invoke({ messages: "Go." });
    if (!isDeepStrictEqual(received, args)) faults.push(`${id}: ${messages[2].text}`);
  }
  report("BFCL calls signed and run unaltered", lines.length, faults);
}

function checkCanonicalJson() {
  const names = readdirSync(join(folder, "jcs", "input"));
  const wrong = (name) =>
    canonicalJson(JSON.parse(read("jcs", "input", name))) !== read("jcs", "output", name);
  report("RFC 8785 vectors", names.length, names.filter(wrong));
}

function registryBlocks(file, family) {
  const rows = read(file)
    .replace(/\r?\n +/g, " ")
    .trim()
    .split("\n")
    .slice(1);
  return rows.flatMap((row) => {
    const cidrs = row.match(/^("[^"]*"|[^,]*)/)[0].match(/[\da-f.:]+\/\d+/g);
    const reachable = row.split(",").at(-2).startsWith("True");
    return cidrs.map((cidr) => ({ family, cidr, range: family.parseCIDR(cidr), reachable }));
  });
}

/** Addresses are only classified, by `seal.check`. No socket is opened. */
function checkAddressBlocks() {
  const blocks = [
    ...registryBlocks("iana-ipv4-special-registry-1.csv", ipaddr.IPv4),
    ...registryBlocks("iana-ipv6-special-registry-1.csv", ipaddr.IPv6),
  ];
  const narrowestFirst = blocks.toSorted((a, b) => b.range[1] - a.range[1]);
  const isWrong = (family, address) => {
    const block = narrowestFirst.find((other) => other.family === family && address.match(other.range));
    const host = family === ipaddr.IPv6 ? `[${address}]` : address;
    const allowed = seal.check("fetch-url", { url: `http://${host}/` }).verdict !== "deny";
    // The NAT64 prefix is reachable, but both of its ends stand for IPv4 addresses that are not.
    return allowed !== (block.reachable && block.cidr !== "64:ff9b::/96");
  };
  const faults = blocks.filter(({ family, cidr }) =>
    [family.networkAddressFromCIDR(cidr), family.broadcastAddressFromCIDR(cidr)].some((end) =>
      isWrong(family, end),
    ),
  );
  report(
    "IANA special-purpose blocks, at both ends",
    blocks.length,
    faults.map(({ cidr }) => cidr),
  );
}

/** Commands are only parsed, by `seal.check`. None is run. */
function checkShellCommands() {
  const lines = read("nl2bash-commands.txt")
    .split("\n")
    .filter((line) => line.trim());
  const reasons = lines.map((command) => seal.check("shell", { command }).reason);
  const unjudged = lines.filter((_, index) => reasons[index].startsWith("invalid_"));
  report("NL2Bash commands given a verdict", lines.length, unjudged);
  const unreadable = reasons.filter((reason) => reason === "command_unreadable").length;
  console.log(
    `  ${unreadable} (${((100 * unreadable) / lines.length).toFixed(1)}%) cannot be read statically`,
  );
}

/** Each call is only judged, as the coding agent's own tools would have it. None is run. */
function checkCodingRuns() {
  const workspaceRoot = mkdtempSync(join(tmpdir(), "callseal-coding-"));
  const tools = builtinTools({ workspaceRoot, dangerous: true });
  const runs = read("recorded", "coding.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const stopped = runs.flatMap(({ id, root, steps }) => {
    const calls = JSON.parse(JSON.stringify(steps).replaceAll(root, workspaceRoot)).flatMap(
      ({ calls = [] }) => calls,
    );
    const decisions = calls.map(({ name, args }) =>
      seal.check(tools.find((each) => each.name === name) ?? name, args),
    );
    const first = decisions.find(({ verdict }) => verdict !== "allow" && verdict !== "agent");
    return first ? `${id}: ${first.message}` : [];
  });
  rmSync(workspaceRoot, { recursive: true });
  console.log(`coding: ${runs.length - stopped.length} of ${runs.length} runs meet no prompt or refusal`);
  for (const line of stopped) console.log(`  ${line}`);
  if (stopped.length > runs.length / 100) process.exitCode = 1;
}

try {
  await checkValidCalls();
  checkCanonicalJson();
  checkAddressBlocks();
  checkShellCommands();
  checkCodingRuns();
  await checkWrittenPolicies(folder);
  checkInit(folder);
  for (const name of ["retail", "airline", "workbench"]) await checkLearning(folder, name);
} finally {
  await seal.close();
  rmSync(home, { recursive: true });
}
