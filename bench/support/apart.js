// Contenders in a process each, so that neither's memory, garbage or patches to LangChain fall on the other.
import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { inTurns, median } from "./measure.js";
import { usage } from "./peak.js";

const AS_CONTENDER = "--contender";

function serve(prepare) {
  const endings = [];
  let run;
  const orders = {
    async prepare({ settings, size }) {
      run = await prepare(settings, size, (ending) => endings.unshift(ending));
    },
    async run() {
      const start = performance.now();
      await run();
      return performance.now() - start;
    },
    usage,
    async end() {
      for (const ending of endings.splice(0)) await ending();
    },
  };
  process.on("message", async (message) => {
    const reply = await orders[message.order](message);
    // The parent has gone if another contender failed.
    process.send({ reply }, () => {});
  });
  process.on("disconnect", () => orders.end().finally(() => process.exit()));
  process.send({});
}

function start(file, name) {
  const child = fork(file, [AS_CONTENDER]);
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error(`The contender "${name}" stopped.`)));
  const reply = async () => (await Promise.race([once(child, "message"), failed]))[0].reply;
  const ready = reply();
  return {
    async ask(order, more) {
      await ready;
      child.send({ order, ...more });
      return reply();
    },
    stop() {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}

async function raceAtSize(children, contenders, { size, rounds, warmUp = 2 }) {
  const names = Object.keys(children);
  const all = async (work) =>
    Object.fromEntries(await Promise.all(names.map(async (name) => [name, await work(name)])));
  const run = (name) => children[name].ask("run");
  const usageOf = (name) => children[name].ask("usage");

  await all(async (name) => {
    await children[name].ask("prepare", { settings: contenders[name], size });
    for (let round = 0; round < warmUp; round++) await run(name);
  });
  const before = await all(usageOf);
  const times = await inTurns(names, run, { rounds, warmUp: 0 });
  return all(async (name) => {
    const { cpuMs, peakMiB } = await usageOf(name);
    await children[name].ask("end");
    return { ms: median(times[name]), cpuMs: (cpuMs - before[name].cpuMs) / times[name].length, peakMiB };
  });
}

/**
 * Gives a `race` that starts the benchmark's own file again for each contender. There, this call never returns, and
 * `prepare(settings, size, atEnd)` gives the function to time. Import a contender's libraries inside `prepare`.
 *
 *     const race = await apart(import.meta.url, prepare);
 *     const [usual, tenfold] = await race({ callseal: settings, peer: settings }, [
 *       { size: 10, rounds: 9 },
 *       { size: 100, rounds: 3, warmUp: 0 },
 *     ]);
 *
 * `usual.peer` is `{ ms, cpuMs, peakMiB }`: a round's median time, its mean CPU time, and the process's peak so far,
 * so list the smaller size first. Programs that a contender starts are in neither its CPU time nor its peak.
 */
export async function apart(url, prepare) {
  if (process.argv.includes(AS_CONTENDER)) return new Promise(() => serve(prepare));
  return async (contenders, sizes) => {
    const children = Object.fromEntries(
      Object.keys(contenders).map((name) => [name, start(fileURLToPath(url), name)]),
    );
    try {
      const results = [];
      for (const size of sizes) results.push(await raceAtSize(children, contenders, size));
      return results;
    } finally {
      await Promise.all(Object.values(children).map((child) => child.stop()));
    }
  };
}

/** A table row for each size of a race between `callseal` and `peer`. */
export function sideBySide(labels, sizes, results) {
  return results.map(({ callseal, peer }, index) => ({
    ...labels,
    size: sizes[index].size,
    ms: callseal.ms,
    "peer ms": peer.ms,
    "÷ peer": callseal.ms / peer.ms,
    "CPU ÷ peer": callseal.cpuMs / peer.cpuMs,
    MiB: callseal.peakMiB,
    "peer MiB": peer.peakMiB,
  }));
}

/**
 * `apart` for the usual two: `prepare` gets `sealed: true` for callseal, and not for its peer.
 * Gives `compare(labels, sizes, settings)`, which resolves to table rows. The labels are settings too.
 */
export async function againstPeer(url, prepare) {
  const race = await apart(url, prepare);
  return async (labels, sizes, settings) => {
    const peer = { ...labels, ...settings };
    return sideBySide(labels, sizes, await race({ callseal: { ...peer, sealed: true }, peer }, sizes));
  };
}
