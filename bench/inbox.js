// The inbox's answers with 10,000 requests waiting.

import { enrollSoftwarePasskey, openCore, proofChallenge } from "../dist/internals/service.js";
import { testService } from "../dist/testing/index.js";
import { askPerson, connectAgent } from "../tests/support/replica.js";
import { median, scratchFolder } from "./support/measure.js";

const REQUESTS = 10_000;
const TARGET_MS = 1000;
const home = scratchFolder();
const service = await testService({ home });
const core = await openCore({ home });
const api = `${service.url}/api/console`;

async function signIn() {
  const passkey = await enrollSoftwarePasskey(core, "on-call", "approver");
  const { nonce } = await (await fetch(`${api}/nonce`)).json();
  const proof = { nonce, assertion: passkey.sign(proofChallenge("sign-in", {}, nonce), service.url) };
  const reply = await fetch(`${api}/sign-in`, {
    method: "POST",
    headers: { origin: service.url },
    body: JSON.stringify({ proof }),
  });
  return reply.headers.get("set-cookie").split(";")[0];
}

try {
  const agent = await connectAgent(service);
  const ids = [];
  while (ids.length < REQUESTS)
    ids.push(
      ...(await Promise.all(
        Array.from({ length: 50 }, (_, n) => askPerson(agent, `task-${ids.length + n}`)),
      )),
    );
  const cookie = await signIn();
  for (const [label, query, times] of [
    ["A process's first page", "", 1],
    ["The first page", "", 11],
    ["A late page", `after=${ids.at(-200)}`, 11],
    ["A search", `search=acct-1+${ids.at(-1)}`, 11],
  ]) {
    const samples = [];
    let page;
    while (samples.length < times) {
      const start = performance.now();
      page = await (await fetch(`${api}/inbox?${query}`, { headers: { cookie } })).json();
      samples.push(Math.round(performance.now() - start));
    }
    const ms = median(samples);
    console.log(`${label}, ${page.found} found of ${page.waiting}: ${ms} ms`);
    if (ms > TARGET_MS || page.waiting !== REQUESTS) process.exitCode = 1;
  }
} finally {
  await core.close();
  await service.close();
}
