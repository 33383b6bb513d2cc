import { expect, test } from "vitest";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { openTeam } from "./team.js";

describeInBrowser("the enrolment page", () => {
  async function newDevice() {
    const [team, { page }] = [await openTeam(), await openBrowser()];
    async function enrol(...command) {
      await page.goto(JSON.parse((await team.callseal("people", ...command, "--json")).stdout).link);
      await page.getByRole("button", { name: "Create passkey" }).click();
    }
    const passkeysOf = async (name) =>
      JSON.parse((await team.callseal("people", "passkeys", name, "--json")).stdout);
    return { ...team, page, enrol, passkeysOf };
  }

  test("one device cannot be two people, but can replace its own passkey, or change hands", async () => {
    const { page, enrol, callseal, passkeysOf } = await newDevice();
    await enrol("invite", "ann");
    await page.getByText("ann can now approve calls.").waitFor();
    await enrol("invite", "bo", "--role", "auditor");
    await page.getByRole("alert").getByText("another person's passkey").waitFor();

    const other = page.url();
    const [old] = await passkeysOf("ann");
    await enrol("add-passkey", "ann", `--replace=${old.id}`);
    await page.getByText("Passkey enrolled").waitFor();
    expect((await passkeysOf("ann")).map(({ id }) => id === old.id)).toEqual([false]);

    await callseal("people", "remove", "ann");
    await page.goto(other);
    await page.getByRole("button", { name: "Create passkey" }).click();
    await page.getByText("bo can now read the console and the log.").waitFor();
  }, 60_000);

  test("a device that enrolled someone after the page was opened is refused too", async () => {
    const { page, core, callseal } = await newDevice();
    const linkFor = async (name) =>
      JSON.parse((await callseal("people", "invite", name, "--json")).stdout).link;
    const anns = (await linkFor("ann")).replace("/enroll/", "/api/invitations/");
    await page.goto(await linkFor("bo"));
    const create = page.getByRole("button", { name: "Create passkey" });
    await create.waitFor();
    // As another tab would. A virtual device belongs to one page.
    await page.evaluate(async (url) => {
      const { options } = await (await fetch(url)).json();
      const made = await navigator.credentials.create({
        publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options),
      });
      await fetch(url, { method: "POST", body: JSON.stringify(made) });
    }, anns);
    await create.click();
    await page.getByRole("alert").getByText("another person's passkey").waitFor();
    expect((await core.people.passkeys()).map(({ person }) => person)).toEqual(["test administrator", "ann"]);
  });

  test("it does not say that an enrolment failed when the reply is lost", async () => {
    const { page, enrol, passkeysOf } = await newDevice();
    await page.route("**/api/invitations/*", async (route) => {
      if (route.request().method() === "GET") return route.continue();
      await route.fetch();
      await route.abort();
    });
    await enrol("invite", "ann");
    await page.getByText("Cannot tell whether it was enrolled").waitFor();
    expect(await passkeysOf("ann")).toHaveLength(1);
  });
});
