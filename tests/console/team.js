// A real service, with what an operator and a member's browser do to it.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { testService } from "callseal/testing";
import { onTestFinished } from "vitest";
import {
  enrollSoftwarePasskey,
  ensureKeyFile,
  openCore,
  proofChallenge,
} from "../../dist/internals/service.js";
import { ask, CLI, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

export async function openTeam({ home = join(scratchFolder(), "home"), database } = {}) {
  const store = database ? { database, key: join(scratchFolder(), "key.json") } : { home };
  if (database) ensureKeyFile(store.key);
  const service = await testService(store);
  const core = await openCore(store);
  onTestFinished(() => core.close().then(service.close));
  const onStore = database ? ["--database", database, "--key", store.key] : [];
  const env = { ...process.env, CALLSEAL_HOME: home, CALLSEAL_URL: service.url };
  const callseal = (...args) =>
    new Promise((resolve) => {
      execFile(
        process.execPath,
        [CLI, ...args.slice(0, 2), ...onStore, ...args.slice(2)],
        { env },
        (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  async function signIn(name, role) {
    const member = visitor(service.url, await enrollSoftwarePasskey(core, name, role));
    await member.signed("sign-in", {});
    return member;
  }
  return { service, core, store, callseal, signIn };
}

/** Makes the console page's requests, and keeps its cookie. */
export function visitor(url, passkey, send = fetch) {
  const { origin } = new URL(url);
  const self = {
    passkey,
    cookie: "",
    async call(path, body, headers = {}) {
      const response = await send(
        new Request(`${url}/api/console/${path}`, {
          method: body === undefined ? "GET" : "POST",
          headers: { origin, cookie: self.cookie, ...headers },
          body: typeof body === "string" ? body : JSON.stringify(body),
        }),
      );
      const setCookie = response.headers.get("set-cookie");
      if (setCookie) self.cookie = setCookie.split(";")[0];
      return { status: response.status, body: await response.json(), setCookie };
    },
    async proof(path, fields, forged) {
      const nonce = forged ?? (await self.call("nonce")).body.nonce;
      return { nonce, assertion: passkey.sign(proofChallenge(path, fields, nonce), origin) };
    },
    signed: async (path, fields) => self.call(path, { ...fields, proof: await self.proof(path, fields) }),
  };
  return self;
}

/** Has an agent call a tool through the service. */
export async function agentCall(service, risk, args, id = "thread") {
  const seal = openSeal({ tools: { transfer: { risk } } }, { service });
  const tool = spyTool("transfer");
  const agent = WAYS_IN.middleware({ seal, tools: [tool], turns: [{ name: "transfer", args }] });
  await agent.invoke(ask(), thread(id));
  return { runs: tool.runs, resume: () => agent.invoke(resume(), thread(id)) };
}
