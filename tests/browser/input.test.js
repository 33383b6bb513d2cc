import { expect, test } from "vitest";
import { ask, thread, WAYS_IN } from "../support/agents.js";
import { describeInBrowser } from "../support/browser.js";
import { browse, element, serve } from "./support.js";

const lineOf = (reading, start) => JSON.parse(reading.split("\n").find((line) => line.includes(start)));

async function open(html, pages = {}, options = () => ({})) {
  const home = await serve({ "/": html, ...pages });
  const browsing = await browse([home], options(home));
  return { ...browsing, home, reading: await browsing.call("open", { url: home.url }) };
}

describeInBrowser("browser input", () => {
  test("controls drawn by a label or wrapper are set by real input, and show their states", async () => {
    const { call, page, reading } = await open(`
      <label><input type=checkbox style="opacity:0;width:0;height:0" onclick="real = event.isTrusted">Wrap</label>
      <input type=radio id=r hidden><label for=r>Express</label>
      <div role=tab aria-selected=true>Details</div><button aria-disabled=true>Later</button>
      <select name=size><option>Small<option>Large</select>
      <div style="cursor:pointer" ondblclick="this.after('Twice')">Card</div>
      <div role=slider tabindex=0 aria-label=Volume aria-valuenow=0 style="height:9px"
        onkeydown="this.ariaValueNow -= { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 }[event.key]"></div>
      <input type=password id=pin value=PLANTED><button aria-labelledby=pin></button>
      <p>Note <input style="opacity:0" value=PLANTED aria-label=PLANTED></p>`);
    expect(reading).not.toContain("PLANTED");
    expect(lineOf(reading, '"Details"').selected).toBe(true);
    expect(lineOf(reading, '"Later"').disabled).toBe(true);
    expect(await call("click", element(reading, "Later"))).toContain("is disabled");
    for (const label of ["Wrap", "Express"]) {
      expect(lineOf(reading, `"${label}"`).checked).toBe(false);
      expect(lineOf(await call("click", element(reading, label)), `"${label}"`).checked).toBe(true);
    }
    expect(await page.evaluate("real")).toBe(true);
    expect(await call("type", { ...element(reading, "size"), text: "Large" })).toContain('"value":"Large"');
    expect(await call("click", { ...element(reading, "Card"), double: true })).toContain("Twice");
    expect(await call("type", { ...element(reading, "Volume"), text: "27" })).toContain('"value":"27"');
  });

  test("an action that did not happen says so", async () => {
    const { call, page, reading } = await open(`<script>clicks = 0</script>
      <input name=code maxlength=3><input name=day type=date value=2030-01-02>
      <button onclick="clicks++" onpointerenter="this.textContent = 'Delete'">Keep</button>
      <p style="position:relative"><button onclick="clicks++">Under</button>
      <span title=PLANTED style="position:absolute;inset:0"></span></p>
      <label><input type=checkbox onclick="return false">Stuck</label>`);
    expect(await call("type", { ...element(reading, "code"), text: "12345" })).toContain('now holds "123"');
    expect(await call("type", { ...element(reading, "day"), text: "soon" })).toContain("not in the form");
    expect(await call("click", element(reading, "Keep"))).toContain("The page changed");
    const covered = await call("click", element(reading, "Under"));
    expect(covered).toMatch(/^ERROR.*is covered/s);
    expect(covered).not.toContain("PLANTED");
    expect(await call("click", element(reading, "Stuck"))).toContain("did not change");
    expect(await page.evaluate("clicks")).toBe(0);
  });

  test("keys and hovering reach the page, but the clipboard's keys do not", async () => {
    const { call, reading } = await open(`<style>p:not(:hover) i { display: none }</style>
      <input name=todo onkeydown="event.key == 'Enter' && this.after('Added ' + this.value)">
      <p><a href=/more>More</a><i>Tip</i></p>`);
    const field = element(await call("type", { ...element(reading, "todo"), text: "milk" }), "todo");
    expect(await call("press", { ...field, key: "Enter" })).toContain("Added milk");
    for (const key of ["Control+c", "Meta+Shift+V", "Shift+Delete", "Shift+Insert", "Control+KeyV"]) {
      expect(await call("press", { ...field, key })).toMatch(/^ERROR.*Nothing was done/s);
    }
    expect(reading).not.toContain("Tip");
    expect(await call("hover", element(reading, "More"))).toContain("Tip");
  });

  test("undoing does not bring a password into a reading", async () => {
    const { call, page, reading } = await open(
      `<input name=pin type=password><button onclick="this.previousSibling.type = 'text'">Show</button>`,
    );
    await page.fill("input", "PLANTED");
    const shown = await call("click", element(reading, "Show"));
    const typed = await call("type", { ...element(shown, "pin"), text: "other" });
    expect(typed).toContain('"value":"other"');
    const undone = await call("press", { ...element(typed, "pin"), key: "Control+z" });
    expect(await page.inputValue("input")).toBe("PLANTED");
    expect(undone).not.toContain("PLANTED");
  });

  test("a dialog stays open until the model answers it", async () => {
    const { call, reading } = await open(`
      <button onclick="this.after(confirm('Sure?') ? 'Deleted' : 'Kept')">Delete</button>
      <button onclick="alert('Hello ' + prompt('Name?', 'Bob'))">Greet</button>`);
    const raise = async (label) => lineOf(await call("click", element(reading, label)), '{"dialog"');
    const { url, message, dialog } = await raise("Delete");
    expect([dialog, message]).toEqual(["confirm", "Sure?"]);
    expect(await call("read")).toContain("Sure?");
    expect(await call("click", element(reading, "Greet"))).toMatch(/^ERROR.*browser_dialog/s);
    expect(await call("dialog", { url, message: "Other?", accept: true })).toContain("not the open dialog");
    expect(await call("dialog", { url, message, accept: false })).toContain("Kept");
    await raise("Delete");
    expect(await call("dialog", { url, message, accept: true })).toContain("Deleted");
    expect((await raise("Greet")).text).toBe("Bob");
    expect(await call("dialog", { url, message: "Name?", accept: true, text: "Ann" })).toContain("Hello Ann");
    expect(await call("dialog", { url, message, accept: true })).toContain("No dialog is open");
  });

  test("waiting, going back and tabs", async () => {
    const { call, page, reading } = await open(
      "<a href=/next>Next</a><a href=/next target=_blank>Aside</a><p hidden>Ready</p>",
      { "/next": "Second page" },
    );
    expect(await call("back")).toContain("no earlier page");
    expect(await call("wait", { text: "Ready", seconds: 0.3 })).toContain("did not appear");
    await page.evaluate("setTimeout(() => document.querySelector('p').hidden = false, 600)");
    expect(await call("wait", { text: "Ready" })).toContain("\nReady");
    expect(await call("click", element(reading, "Aside"))).toMatch(/2 tabs are open.*Second page/s);
    expect(lineOf(await call("tabs"), "current").index).toBe(1);
    expect(await call("tabs", { index: 0 })).toContain("Ready");
    expect(await call("tabs", { index: 0, close: true })).toContain("stays open");
    expect(await call("tabs", { index: 1, close: true })).not.toContain("tabs are open");
    expect(await call("click", element(reading, "Next"))).toContain("Second page");
    expect(await call("back")).toContain("Aside");
  });

  test("a screenshot is the same whatever the secret and the password are", async () => {
    async function shoot(value, heading = "Account") {
      const { call, seal, tools, reading } = await open(
        `<h1>${heading}</h1><input name=key><input type=password value=${value.slice(0, value.indexOf("-"))}>
         <p>Your key is <b>${value.slice(0, 5)}</b>${value.slice(5)}</p><iframe src=/in></iframe>
         <iframe src=/in aria-hidden=true></iframe>`,
        { "/in": `<p>${value}</p>` },
        ({ host }) => ({ seal: { secrets: { key: { value, hosts: [host] } } }, secrets: ["key"] }),
      );
      await call("type", { ...element(reading, "key"), text: seal.redact(value) });
      const turns = [{ name: "browser_screenshot", args: {}, id: "shot" }];
      const state = await WAYS_IN.middleware({ seal, tools, turns }).invoke(ask(), thread());
      return state.messages.findLast(({ type }) => type === "tool").content.find(({ image_url }) => image_url)
        .image_url.url;
    }
    const image = await shoot("plum-harbour-lantern");
    expect(image).toMatch(/^data:image\/jpeg;base64,\/9j\//);
    expect((await shoot("apricot-meadow-bridge")) === image).toBe(true);
    expect((await shoot("plum-harbour-lantern", "Settings")) === image).toBe(false);
  });
});
