// A real service behind a proxy, which stalls or alters its replies for one call at a time.
import { join } from "node:path";
import { testService } from "callseal/testing";
import { startProxy } from "../support/proxy.js";
import { payer } from "./outages.js";

const never = () => new Promise(() => {});
const ok = (json) => ({ status: 200, json });

/** A fault is `[route, what the proxy does there, reason, whether the service claims the call]`. */
async function withFaults({ scratch }, store, faults) {
  const service = await testService(store);
  let [fault, lastClaim] = [undefined, undefined];
  const proxy = await startProxy(service, async ({ path, forward }) => {
    if (path === fault?.[0]) return fault[1](forward, lastClaim);
    const reply = await forward();
    if (path === "/v1/verify") lastClaim = reply;
    return reply;
  });
  const agent = payer({ service: proxy, home: join(scratch, "behind-proxy") });
  const claimed = [];
  let said;
  for (const [name, each] of Object.entries(faults)) {
    const [, , reason, claims] = each;
    fault = each;
    said = await agent.isDenied(name, new RegExp(`^gate_unavailable.*${reason}`, "s"));
    fault = undefined;
    if (claims) claimed.push(name);
    await agent.succeeds(`after ${name}`);
  }
  await agent.finish(store, claimed);
  proxy.close();
  await service.close();
  return `${Object.keys(faults).length} faults, the last: ${said}`;
}

export function hangingService(sizes, store) {
  const late = "did not answer in time";
  return withFaults(sizes, store, {
    "silent from the start": ["/.well-known/fs-keys.json", never, late],
    "stalls within a reply": ["/v1/challenge", async () => ({ status: 200, stall: true }), late],
    "silent after the claim": ["/v1/verify", (forward) => forward().then(never), late, true],
  });
}

export function lyingService(sizes, store) {
  const edited = (change) => async (forward) => {
    const { json } = await forward();
    return ok({ ...json, receipt: { ...json.receipt, ...change } });
  };
  return withFaults(sizes, store, {
    "an empty reply": ["/v1/challenge", async () => ok(undefined), "is not JSON"],
    "a bare allow": ["/v1/verify", async () => ok({ status: "claimed" }), '"receipt" is missing'],
    "an earlier receipt": ["/v1/verify", async (_, lastClaim) => lastClaim, "for another call"],
    "a forged signature": ["/v1/verify", edited({ signature: "A".repeat(86) }), "not signed by", true],
    "an endless race": ["/v1/verify", async () => ok({ status: "raced" }), "keeps answering"],
    "an edited receipt": [
      "/v1/verify",
      edited({ verifiedAt: new Date(0).toISOString() }),
      "not signed by",
      true,
    ],
  });
}
