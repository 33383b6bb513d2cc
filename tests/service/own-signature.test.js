import { expect, onTestFinished, test } from "vitest";
import { openEmbeddedAuthority } from "../../dist/internals/service.js";
import { signCall } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";

test("the embedded service takes its agent's signature for the signed call alone", async () => {
  const agent = await openEmbeddedAuthority(scratchFolder());
  onTestFinished(agent.close);
  const [earlier, latest] = [await signCall(agent, "earlier"), await signCall(agent, "latest")];
  const changed = { ...latest, intent: { ...latest.intent, args: {} } };
  for (const forged of [changed, { ...earlier, signature: latest.signature }]) {
    expect(await agent.verify(forged)).toMatchObject({ code: "verification_failed" });
  }
  for (const signed of [latest, earlier]) expect((await agent.verify(signed)).status).toBe("claimed");
});
