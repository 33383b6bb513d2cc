// The example as it is deployed: a production build, and its replicas behind one address.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, vi } from "vitest";
import { freePort } from "../support/postgres-server.js";

export const APP = fileURLToPath(new URL("../../examples/support-app", import.meta.url));
const NEXT = join(APP, "node_modules/next/dist/bin/next");
const CALLSEAL = join(APP, "node_modules/.bin/callseal");

/** NODE_OPTIONS keeps each process to loopback. No model's key is passed on. */
function options(env) {
  const { PATH, HOME, NODE_OPTIONS, CALLSEAL_HOME } = process.env;
  return { cwd: APP, env: { PATH, HOME, NODE_OPTIONS, CALLSEAL_HOME, ...env } };
}

async function run(args, env) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, options(env)).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    },
  );
  return stdout + stderr;
}

// A standalone build holds only the files that Next.js can trace, so it is the harder case.
export const build = () => run([NEXT, "build"], { NEXT_PRIVATE_STANDALONE: "true" });
export const keygen = async () => (await run([CALLSEAL, "keygen"])).trim();

/** Starts a program, and resolves once its output matches `ready`. */
async function start(args, env, ready) {
  const child = spawn(process.execPath, args, options(env));
  const closed = once(child, "close");
  const kill = () => child.kill("SIGKILL") && closed;
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  await vi
    .waitFor(() => expect(output).toMatch(ready), { timeout: 50_000 })
    .catch((error) => {
      kill();
      throw error;
    });
  return { kill, output: () => output };
}

/** The chat goes to the first live replica and all else to the last, so each answer has to cross over. */
export async function startShop(count, settings) {
  const live = [];
  const front = createServer((incoming, outgoing) => {
    const { url: path, method, headers } = incoming;
    const { port } = live.at(path === "/api/chat" ? 0 : -1);
    const onward = request({ host: "127.0.0.1", port, path, method, headers, agent: false }, (reply) =>
      pipeline(reply, outgoing.writeHead(reply.statusCode, reply.headers), () => {}),
    );
    incoming.pipe(onward).on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
  }).listen(0, "127.0.0.1");
  await once(front, "listening");
  const url = `http://localhost:${front.address().port}`;
  const env = { ...settings, APP_URL: url };

  // Away from the example, whose packages would make up for any that the build left out.
  const deployed = mkdtempSync(join(tmpdir(), "callseal-shop-"));
  cpSync(join(APP, ".next/standalone"), deployed, { recursive: true, verbatimSymlinks: true });
  cpSync(join(APP, ".next/static"), join(deployed, ".next/static"), { recursive: true });

  const programs = [];
  while (live.length < count) {
    const port = await freePort();
    const replica = await start(
      [join(deployed, "server.js")],
      { ...env, HOSTNAME: "127.0.0.1", PORT: String(port) },
      /Ready/,
    );
    programs.push(replica);
    live.push({ port, ...replica });
  }

  return {
    url,
    killChatReplica: () => live.shift().kill(),
    log: () => programs.map(({ output }) => output()).join("\n"),
    callseal: (...args) => run([CALLSEAL, ...args], env),
    /** The link that `callseal enroll` prints. */
    async invite(...flags) {
      const link = /http:\S+\/enroll\/\S+(?=\s)/;
      const command = await start([CALLSEAL, "enroll", "--url", `${url}/approvals`, ...flags], env, link);
      programs.push(command);
      return link.exec(command.output())[0];
    },
    async stop() {
      front.close().closeAllConnections();
      await Promise.all(programs.map(({ kill }) => kill()));
      rmSync(deployed, { recursive: true });
    },
  };
}
