// Each feature through each way in, beside LangChain's middleware for the job, or the same agent with no seal.
// Usage: node bench/features.js [FEATURE or WAY ...]
import assert from "node:assert/strict";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { conversation, openSeal, repliesIn, WAYS } from "./support/agents.js";
import { againstPeer } from "./support/apart.js";
import { FEATURES, SECRETS, SERVICE_POLICY } from "./support/feature-table.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const SIZES = [
  { size: 5, rounds: 11, warmUp: 15 },
  { size: 50, rounds: 3, warmUp: 0 },
];
const OUTPUTS = times(50, (n) => notes(2000, n));

function schemaOf(turns) {
  const [{ args }] = turns.flat();
  const fields = Object.entries(args).map(([name, value]) => [name, z[typeof value]()]);
  return z.object(Object.fromEntries(fields)).partial();
}

async function prepare({ feature: name, ...settings }, size, atEnd) {
  const { way, sealed } = settings;
  const { rule, policy, options, request, turns, ...feature } = FEATURES[name]({ ...settings, size });
  const runs = [];
  function work(args) {
    const output = feature.work?.(args) ?? OUTPUTS[runs.length % OUTPUTS.length];
    runs.push(args);
    return output;
  }
  const rules = { ...policy?.tools, work: rule };
  const tools = Object.keys(rules).map((name) =>
    tool(work, { name, description: "Does the work.", schema: schemaOf(turns) }),
  );
  const seal = sealed
    ? await openSeal({ ...options, policy: { ...policy, tools: rules } }, atEnd)
    : undefined;
  const agent = { way, tools, request, ...(sealed ? { seal } : { middleware: feature.middleware }) };

  if (sealed && feature.refuses && size === SIZES[0].size) {
    const [turns, reason] = feature.refuses;
    const { messages, __interrupt__ } = await (await conversation({ ...agent, turns }))();
    const said = JSON.stringify(__interrupt__ ?? messages.filter(({ status }) => status === "error"));
    assert.match(said, new RegExp(reason));
  }
  const resume = feature.resume && ((state) => feature.resume(state, seal));
  const play = await conversation({ ...agent, turns, resume });
  return async () => {
    runs.length = 0;
    const replies = repliesIn(await play(), turns.flat().length);
    assert.equal(runs.length, feature.runCount ?? replies.length);
    feature.check?.({ replies, runs });
  };
}

const compare = await againstPeer(import.meta.url, prepare);

const wanted = process.argv.slice(2);
for (const word of wanted) assert(word in FEATURES || WAYS.includes(word), `There is no "${word}" to time.`);
const chosen = (all) =>
  all.some((each) => wanted.includes(each)) ? all.filter((each) => wanted.includes(each)) : all;

const { testService } = await import("../dist/testing/index.js");
const { close, ...service } = await testService({ policy: SERVICE_POLICY });
const handle = (await openSeal({ secrets: SECRETS }, () => {})).handle("BILLING");
for (const way of chosen(WAYS)) {
  const rows = [];
  for (const feature of chosen(Object.keys(FEATURES))) {
    const settings = { way, service, handle };
    const { middleware = [] } = FEATURES[feature]({ ...settings, size: SIZES[0].size });
    const names = way === "tool node" ? [] : middleware.map(({ name }) => name.replace(/Middleware.*/, ""));
    rows.push(...(await compare({ feature, peer: names.join(" + ") || "bare" }, SIZES, settings)));
  }
  printTable(
    `Features through the ${way}. The size is the number of calls, or their kB where they are long`,
    rows,
  );
}
await close();
