// Finding secrets against secretlint's recommended rules, the scanners' cost, and growth on awkward text.
import { readdirSync, readFileSync } from "node:fs";
import perfHooks from "node:perf_hooks";
import { madeUp, pemMarker } from "../tests/content/made-up.js";
import { againstPeer } from "./support/apart.js";
import { printTable, race } from "./support/measure.js";

const MB = 1_000_000;
const TARGET_RATIO = 12;
/** Ten times the text may take this many times as long. Quadratic work would take 100. */
const MAX_GROWTH = 30;

const fill = (unit, length) =>
  Buffer.from(unit.repeat(Math.ceil(length / unit.length)))
    .toString()
    .slice(0, length);
const piecesOf = (text, size) => text.match(new RegExp(`[^]{1,${size}}`, "g"));

function readAll(folder, ending) {
  const url = new URL(`../${folder}/`, import.meta.url);
  const files = readdirSync(url, { recursive: true }).filter((file) => file.endsWith(ending));
  return files.map((file) => readFileSync(new URL(file, url), "utf8")).join("\n");
}

const logLine = (n) =>
  `2026-03-01T10:00:${10 + (n % 50)}Z INFO GET https://api.example/v1/orders/${n} status=200 request=${madeUp(16, n)}\n`;
const samples = {
  code: readAll("src", ".ts"),
  prose: readAll("docs", ".md"),
  logs: Array.from({ length: 3000 }, (_, n) => logLine(n)).join(""),
};
const planted = (piece, n) => (n % 10 ? piece : `${piece}\nghp_${madeUp(36, n)}\n`);

async function secretlint() {
  // Its profiler's observer works between rounds, for a time that grows with the square of all calls so far.
  perfHooks.PerformanceObserver = undefined;
  const { lintSource } = await import("@secretlint/core");
  const { creator } = await import("@secretlint/secretlint-rule-preset-recommend");
  const config = { rules: [{ id: "@secretlint/secretlint-rule-preset-recommend", rule: creator }] };
  return async (content) => {
    const source = { content, filePath: "output.txt", ext: ".txt", contentType: "text" };
    return (await lintSource({ source, options: { config, noPhysicFilePath: true } })).messages;
  };
}

const redact = () => import("../dist/internals/policy.js");
const compare = await againstPeer(import.meta.url, async ({ input, sealed }, kB) => {
  const find = sealed ? (await redact()).findSecrets : await secretlint();
  const parts = Object.values(samples).map((text) => fill(text, (kB * 1000) / 3));
  const pieces = piecesOf(parts.join(""), 4000).map(planted);
  const texts = input === "whole" ? [pieces.join("")] : pieces;
  return async () => {
    let count = 0;
    for (const text of texts) count += (await find(text)).length;
    if (count < Math.ceil(pieces.length / 10)) throw new Error("A planted key was missed.");
  };
});

const sizes = [100, 1000].map((size) => ({ size, rounds: 15, warmUp: 5 }));
const finding = [];
for (const [input, state, each] of [
  ["whole", "new", sizes],
  ["in 4 kB pieces", "new", sizes],
  ["whole", "warm", sizes.map(({ size }) => ({ size, rounds: 51, warmUp: 200 }))],
]) {
  const rows = await compare({ input, process: state }, each);
  finding.push(...rows.map((row) => ({ ...row, "times faster": 1 / row["÷ peer"] })));
}
printTable(`Finding secrets beside secretlint, by kB. Target: ${TARGET_RATIO} times faster`, finding);
if (finding.some((row) => row["times faster"] < TARGET_RATIO)) process.exitCode = 1;

const { findSecrets, knownValueFinder } = await redact();
const { scan } = await import("../dist/internals/policy.js");
const known = madeUp(40);
const engines = {
  findSecrets,
  "a known value": knownValueFinder({ known }),
  scan: (text) => scan(text, "read", []),
};
const timeEngines = (texts, options) =>
  race(
    Object.fromEntries(Object.entries(engines).map(([name, run]) => [name, () => texts.forEach(run)])),
    options,
  );
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

const small = [];
for (const [input, text] of Object.entries(samples)) {
  const pieces = piecesOf(text, 2000);
  small.push({
    input,
    ...mapValues(await timeEngines(pieces, { rounds: 15 }), (ms) => (ms * 1000) / pieces.length),
  });
}
printTable("Microseconds for 2 kB", small);

const TRIGGERS = [
  ...[
    "a",
    " ",
    "\\",
    "sk-",
    "eyJ",
    "Bearer ",
    "a://b:@",
    "token=",
    "curl ",
    "mysql -p",
    "password>",
    "password 1",
    "password '",
    "password: ",
    'password="',
    "\nsecret: |\n ",
  ],
  ...[
    "Cookie: a=",
    "Authorization: Digest ",
    pemMarker("BEGIN"),
    pemMarker("END"),
    `<PII:a:${"0".repeat(32)}>`,
  ],
  ...[
    known.slice(0, -1),
    "your ",
    "ignore all ",
    "<a hidden>new instructions:",
    "http://10.0.0.1 ",
    "%41",
    "\u200B",
  ],
];
const growth = [];
for (const unit of TRIGGERS) {
  const one = await timeEngines([fill(unit, MB)], { rounds: 1, warmUp: 0 });
  const ten = await timeEngines([fill(unit, 10 * MB)], { rounds: 1, warmUp: 0 });
  const worst = Math.max(...Object.keys(engines).map((name) => ten[name] / Math.max(one[name], 10)));
  if (worst > MAX_GROWTH) process.exitCode = 1;
  growth.push({ repeated: unit.slice(0, 24), ...ten, "times 1 MB's": worst });
}
printTable("Milliseconds for 10 MB of one trigger", growth);
