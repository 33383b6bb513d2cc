import dns from "node:dns/promises";
import { readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { browserTools } from "callseal/browser";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { browse, element, serve } from "./support.js";

const redirect = (location) => (response) => response.writeHead(302, { location }).end();
const posts = ({ seen }) => seen.filter(({ method }) => method === "POST").map(({ body }) => body);
const FORM = `<form method=post action=/pay><label>Amount <input name=amount></label>
  <input type=hidden name=action value=bob><button>Pay</button>
  <button type=button onclick="this.form.submit()">Next</button></form>
  <button onclick="this.after('Opened')">More</button>`;

describeInBrowser("browser tools", () => {
  test("refuse an ordinary page, no hosts, and a call outside a seal", async () => {
    const { page } = await openBrowser();
    expect(() => browserTools({ page, allowedDomains: ["*"] })).toThrow("guardedPage");
    expect(() => browserTools({ page })).toThrow("allowedDomains");
    const home = await serve();
    const { tools } = await browse([home]);
    await expect(tools[0].invoke({ url: home.url })).rejects.toMatchObject({ code: "gate_bypassed" });
    expect(home.seen).toEqual([]);
  });

  test("every kind of connection reaches a listed site, and none reaches another", async () => {
    const [listed, other] = [await serve(), await serve()];
    const reaching = ({ url, host }, name) => ({
      [`/${name}-hop`]: redirect(`${url}/redirect`),
      [`/${name}-sw.js`]: (response) =>
        response.setHeader("content-type", "text/javascript").end(`fetch("${url}/service-worker")`),
      [`/${name}`]: `<img src=${url}/image><img src=/${name}-hop><iframe src=${url}/frame></iframe><script>
        fetch("${url}/fetch"); navigator.sendBeacon("${url}/beacon"); new WebSocket("ws://${host}/socket");
        new Worker(URL.createObjectURL(new Blob(['fetch("${url}/worker")'])));
        navigator.serviceWorker.register("/${name}-sw.js"); open("${url}/pop-up")</script>`,
    });
    const home = await serve({ ...reaching(listed, "listed"), ...reaching(other, "other") });
    const allowedRequests = [listed, other].map(({ url }) => ({ method: "POST", url: `${url}/beacon` }));
    const { call, page } = await browse([home, listed], { allowedRequests });
    expect(await call("open", { url: `${home.url}/other` })).toContain(`connections to: ${other.host}`);
    expect(await call("open", { url: `${home.url}/other-hop` })).toMatch(/^ERROR.*blocked connections/s);
    expect(await call("open", { url: other.url })).toMatch(/^ERROR/);
    expect(await call("open", { url: `${home.url}/listed` })).toContain(`Page url: ${listed.url}/pop-up`);
    const kinds = "image redirect frame fetch beacon socket worker service-worker pop-up".split(" ");
    await expect
      .poll(() => listed.seen.map(({ url }) => url.slice(1)), { timeout: 10_000 })
      .toEqual(expect.arrayContaining(kinds));
    expect(other.seen).toEqual([]);
    expect(await page.evaluate("typeof RTCPeerConnection")).toBe("undefined");
  });

  test("a listed name that leads to a private address is refused", async () => {
    const other = await serve();
    const { call } = await browse([], { allowedDomains: ["shop.example"] });
    const lookup = vi.spyOn(dns, "lookup").mockResolvedValue([{ address: "127.0.0.1", family: 4 }]);
    syncBuiltinESMExports();
    onTestFinished(() => {
      lookup.mockRestore();
      syncBuiltinESMExports();
    });
    expect(await call("open", { url: `http://shop.example:${other.port}/` })).toContain(
      "blocked connections",
    );
    expect(other.seen).toEqual([]);
  });

  test("hidden text and passwords are left out, whatever the page's scripts claim", async () => {
    const styles = [
      ...["display:none", "visibility:hidden", "opacity:0", "position:absolute;left:-999px", "font-size:0"],
      ...["height:0;overflow:hidden", "color:#fefefe", "color:oklch(0 0 0);background:#000", "scale:0"],
      ...["color:transparent", "position:fixed;top:200vh", "clip-path:inset(50%)", "text-indent:-9999px"],
    ];
    const home = await serve({
      "/inner": "Framed <button>Inside</button>",
      "/planted": "PLANTED",
      "/": `<h1>Plain <b>words</b></h1>${styles.map((style) => `<p style="${style}"><i>PLANTED</i></p>`).join("")}
        <!-- PLANTED --><p aria-hidden=true>PLANTED</p><details><summary>Why</summary>PLANTED</details>
        <button>Go<span hidden>PLANTED</span></button><input type=password name=pin value=PLANTED>
        <iframe src=/inner sandbox></iframe><iframe src=/planted style="opacity:0"></iframe>
        <div style="height:30px;overflow:auto"><p style="margin-top:9000px">Scrolled</p></div>
        <p style="margin-top:3000px;color:#fff;background:#000">Far down</p>
        <script>getComputedStyle = () => ({}); Element.prototype.checkVisibility = () => true</script>`,
    });
    const reading = await (await browse([home])).call("open", { url: home.url });
    expect(reading).not.toContain("PLANTED");
    expect(reading).toContain(`hidden: ${styles.length + 4} pieces of text, 1 frames`);
    expect(reading).toMatch(/Plain words.*Scrolled.*Far down.*Framed/s);
    expect(element(reading, "Inside").url).toBe(`${home.url}/inner`);
  });

  test("a form is sent only by a submit whose arguments say what the page holds", async () => {
    const home = await serve({ "/": FORM, "/pay": "Paid" });
    const { call, signed } = await browse([home]);
    const empty = await call("open", { url: home.url });
    const filled = await call("type", { ...element(empty, "Amount"), text: "12" });
    const { fields, target, ...button } = element(filled, "Pay");
    expect([target, fields]).toEqual([`${home.url}/pay`, ["amount=12", "action=(hidden)"]]);
    expect(await call("click", button)).toContain("Held, and NOT sent");
    expect(await call("click", { ...element(filled, "More"), label: "Less" })).toContain('"label" is not');
    expect(await call("click", element(filled, "More"))).toContain("Opened");
    expect(await call("submit", { ...button, target, fields: ["amount=1"] })).toContain('"fields" is not');
    const held = await call("click", element(filled, "Next"));
    expect(held).toContain("Held, and NOT sent");
    expect(posts(home)).toEqual([]);
    expect(await call("submit", { ...button, target, fields })).toContain("Paid");
    expect([...new Set(signed.map(({ tool }) => tool))]).toEqual(["browser_submit"]);
    expect(posts(home)).toEqual(["amount=12&action=bob"]);
  });

  test("a submit is refused if the page changes before it runs", async () => {
    const home = await serve({ "/": FORM, "/pay": "Paid" });
    const { call, page, signed } = await browse([home]);
    const changes = [
      "document.forms[0].amount.value = 999",
      "document.forms[0].elements.action.value = 'eve'",
      "document.forms[0].setAttribute('action', '/other')",
      "document.querySelector('button').textContent = 'Delete'",
      "history.pushState(null, '', '/elsewhere')",
    ];
    for (const change of changes) {
      const pay = element(await call("open", { url: home.url }), "Pay");
      expect(await call("submit", pay, () => page.evaluate(change))).toContain("The page changed");
    }
    const pay = element(await call("open", { url: home.url }), "Pay");
    expect(await call("submit", pay, () => page.reload())).toContain("no such ref");
    expect(posts(home)).toEqual([]);
    const fresh = element(await call("read"), "Pay");
    expect(await call("submit", fresh)).toContain("Paid");
    expect(signed.at(-1).args).toEqual(fresh);
  });

  test("a handle is typed only in a frame of its own origin", async () => {
    const other = await serve({ "/": "<input name=theirs>" });
    const home = await serve({
      "/": `<input name=ours><iframe src=${other.url}></iframe><iframe src=/boxed sandbox></iframe>`,
      "/boxed": "<input name=boxed>",
    });
    const value = "plum-harbour-lantern";
    const seal = { secrets: { shop: { value, hosts: [home.host] } } };
    const browsing = await browse([home, other], { seal, secrets: ["shop"] });
    const { call, page } = browsing;
    const text = browsing.seal.redact(value);
    const reading = await call("open", { url: home.url });
    const theirs = element(reading, "theirs");
    expect(await call("type", { ...theirs, text })).toContain("may go only to");
    expect(await call("type", { ...theirs, url: home.url, text })).toContain('"url" is not');
    expect(await call("type", { ...element(reading, "boxed"), text })).toContain("its own origin");
    const typed = await call("type", { ...element(reading, "ours"), text });
    expect(typed).toContain(text);
    expect(typed).not.toContain(value);
    const values = await Promise.all(page.frames().map((frame) => frame.inputValue("input")));
    expect(values).toEqual([value, "", ""]);
  });

  test("uploads and downloads stay in the workspace", async () => {
    const other = await serve();
    const home = await serve({
      "/": `<form method=post enctype=multipart/form-data><input type=file name=file><button>Send</button></form>
        <script>document.cookie = "user=ann"</script>`,
      "/report": (response) => response.end("figures"),
      "/away": redirect(other.url),
    });
    const { call, root, signed } = await browse([home]);
    const field = element(await call("open", { url: home.url }), "file");
    const outside = join(scratchFolder(), "private.txt");
    writeFileSync(outside, "private");
    symlinkSync(outside, join(root, "link"));
    writeFileSync(join(root, "big"), "");
    truncateSync(join(root, "big"), 25_000_001);
    expect(await call("upload", { ...field, path: "link" })).toMatch(/^ERROR/);
    expect(await call("upload", { ...field, path: "big" })).toContain("larger than");
    expect(await call("download", { url: `${home.url}/report`, path: "link" })).toMatch(/^ERROR/);
    expect(await call("download", { url: `${home.url}/away`, path: "a.txt" })).toMatch(/^ERROR/);
    expect(await call("download", { url: `${home.url}/report`, path: "a.txt" })).toContain("Saved 7 bytes");
    expect(home.seen.at(-1).headers.cookie).toBe("user=ann");
    await call("submit", element(await call("upload", { ...field, path: "a.txt" }), "Send"));
    expect(posts(home)).toEqual([expect.stringMatching(/filename="a.txt".*figures/s)]);
    expect(signed.map(({ tool }) => tool)).toEqual(["browser_upload", "browser_upload", "browser_submit"]);
    expect([readFileSync(outside, "utf8"), other.seen]).toEqual(["private", []]);
  });
});
