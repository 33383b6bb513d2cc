// A person at the console, in a real browser.
import { buttonNamed, outcome } from "../pages/operator.js";
import { openBrowser } from "../support/browser.js";

/** Enrols through `link` in a browser of their own, and signs in. */
export async function joinConsole(link, consoleUrl, options) {
  const { page, device } = await openBrowser(options);
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(link);
  await buttonNamed(page, "Create passkey").click();
  await outcome(page, "Passkey enrolled");
  await page.goto(consoleUrl);
  await buttonNamed(page, "Sign in").click();
  const nav = page.getByRole("navigation", { name: "Console" });
  await nav.waitFor();
  return {
    page,
    device,
    views: () => nav.getByRole("link").allTextContents(),
    row: (text, list = page) => list.getByRole("listitem").filter({ hasText: text }),
    async visit(name) {
      await nav.getByRole("link", { name }).click();
      await outcome(page, name);
    },
    async submit(label, values = {}) {
      const form = page.getByRole("form", { name: label });
      for (const [name, value] of Object.entries(values)) {
        const field = form.locator(`[name=${name}]`);
        const isList = await field.evaluate((element) => element.tagName === "SELECT");
        await (isList ? field.selectOption(value) : field.fill(value));
      }
      await buttonNamed(form, label).click();
    },
  };
}

export async function joinTeam({ core, service }, name, role, options) {
  return joinConsole(`${service.url}/enroll/${await core.people.invite(name, role)}`, service.url, options);
}

/** The service gets the next request to `path`, and the page never gets its reply. */
export function loseReply(page, path, lose = (route) => route.abort()) {
  return page.route(`**/api/console/${path}`, (route) => route.fetch().then(() => lose(route)), { times: 1 });
}
