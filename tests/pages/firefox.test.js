import { expect, test } from "vitest";
import { agentCall, openTeam } from "../console/team.js";
import { FIREFOX, openFirefox } from "../support/firefox.js";
import { describeWith } from "../support/programs.js";
import { pausedCall } from "./paused-call.js";
import { READING_ORDER, valuesAsDrawn } from "./reading-order.js";

describeWith(FIREFOX, "the pages in Firefox", () => {
  test("a person enrols, signs in, approves one call and rejects another", async () => {
    const { service, callseal } = await openTeam();
    const firefox = await openFirefox();
    const invited = await callseal("people", "invite", "ann", "--role", "administrator", "--json");
    await firefox.goto(JSON.parse(invited.stdout).link);
    await firefox.press("Create passkey");
    await firefox.press("Open the console");
    await firefox.press("Sign in");
    for (const [button, answered, ended, runs] of [
      ["Approve", "It has not run yet", "The call ran", 1],
      ["Reject", "This call will not run", "This call will not run", 0],
    ]) {
      const call = await agentCall(service, "destructive", { to: `payee-${runs}` }, button);
      await firefox.shows(`payee-${runs}`);
      await firefox.press("Review");
      await firefox.shows("Exact arguments");
      await firefox.press(button);
      await firefox.shows(answered);
      await call.resume();
      await firefox.shows(ended);
      expect(call.runs).toHaveLength(runs);
      await firefox.press("Inbox");
    }
  });

  test("values stand in the same order as in Chromium", async () => {
    const firefox = await openFirefox();
    await firefox.goto((await pausedCall(READING_ORDER.args)).url);
    await firefox.shows("This request holds hidden characters");
    expect(await firefox.evaluate(valuesAsDrawn)).toEqual(READING_ORDER.drawn);
  });
});
