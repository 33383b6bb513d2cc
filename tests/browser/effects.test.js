import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { browserTools } from "callseal/browser";
import { expect, onTestFinished, test } from "vitest";
import { ask, thread, WAYS_IN } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { browse, element, serve } from "./support.js";

const redirect = (status, location) => (response) => response.writeHead(status, { location }).end();
const script = (code) => (response) => response.setHeader("content-type", "text/javascript").end(code);
const changes = ({ seen }) =>
  seen
    .filter(({ method }) => method !== "GET")
    .map(({ method, url, body }) => `${method} ${url} ${body}`.trim());
const held = (reply) => (reply.match(/^\{"id".*/gm) ?? []).map((line) => JSON.parse(line));
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const button = (label, code) => `<button type=button onclick='${code}'>${label}</button>`;
const post = (path, body = '""') => `fetch("${path}", { method: "POST", body: ${body} })`;

/** `browse` at the first site's home page, with `click` by label and `holding`, which waits for held requests. */
async function visit(sites, options) {
  const browsing = await browse(sites, options);
  const { call } = browsing;
  await call("open", { url: sites[0].url });
  const find = async (label) => element(await call("read"), label);
  return {
    ...browsing,
    find,
    async click(label) {
      const { fields, target, ...found } = await find(label);
      return call("click", fields ? found : { ...found, target });
    },
    type: async (label, text) => call("type", { ...(await find(label)), text }),
    async holding(count) {
      let requests;
      const look = async () => {
        requests = held(await call("read"));
        return requests;
      };
      await expect.poll(look, { timeout: 15_000 }).toHaveLength(count);
      return requests;
    },
  };
}

/** A WebSocket server that notes short text messages. */
async function socketServer() {
  const messages = [];
  const server = createServer().on("upgrade", ({ headers }, socket) => {
    const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = createHash("sha1").update(key).digest("base64");
    socket.write(
      `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    socket.on("error", () => {});
    socket.on("data", (frame) => {
      if (frame[0] !== 0x81) return socket.end();
      messages.push(
        String(frame.subarray(6, 6 + (frame[1] & 127)).map((byte, at) => byte ^ frame[2 + (at % 4)])),
      );
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  return { messages, host, url: `ws://${host}/` };
}

describeInBrowser("held requests", () => {
  test("a login and checkout asks twice, and nothing is ordered without it", async () => {
    const shop = await serve({
      "/": `<form method=post action=/login><input name=user><input type=password name=pin>
        <label><input type=checkbox name=stay> Stay</label><button>Sign in</button></form>`,
      "/login": redirect(303, "/shop"),
      "/shop": `${button("Add", 'sessionStorage.item = "tea"')}<a href=/cart?step=1>Cart</a>`,
      "/cart": `<input name=street>${button("Order", `${post("/order", 'JSON.stringify({ item: sessionStorage.item, to: document.querySelector("input").value })')}.then(() => this.after("Thanks"))`)}`,
    });
    const { call, click, type, holding, signed } = await visit([shop]);
    await type("user", "ann");
    await type("pin", "open sesame");
    await click("Stay");
    await click("Sign in");
    const [login] = await holding(1);
    expect(login).toMatchObject({
      method: "POST",
      url: `${shop.url}/login`,
      body: "user=ann&pin=***&stay=on",
    });
    await call("send", login, () => expect(changes(shop)).toEqual([]));
    await click("Add");
    await click("Cart");
    await type("street", "1 Elm Row");
    await click("Order");
    const [order] = await holding(1);
    expect(order.body).toBe('{"item":"tea","to":"1 Elm Row"}');
    await call("send", order, () => expect(changes(shop)).toHaveLength(1));
    expect(await call("wait", { text: "Thanks" })).toContain("Thanks");
    expect(signed.map(({ args }) => args)).toEqual([login, order]);
    expect(await call("send", order)).toContain("No such request");
    expect(changes(shop)).toEqual([
      "POST /login user=ann&pin=open+sesame&stay=on",
      `POST /order ${order.body}`,
    ]);
  });

  test("a Delete behind confirm() asks once, for the request", async () => {
    const home = await serve({
      "/": button("Delete", 'confirm("Sure?") && fetch("/notes/7", { method: "DELETE" })'),
    });
    const { call, click, holding, signed } = await visit([home]);
    expect(await click("Delete")).toContain("Sure?");
    await call("dialog", { url: `${home.url}/`, message: "Sure?", accept: true });
    const [request] = await holding(1);
    expect([changes(home), signed]).toEqual([[], []]);
    await call("send", request);
    await expect.poll(() => changes(home)).toEqual(["DELETE /notes/7"]);
    expect(signed.map(({ summary }) => summary)).toEqual([expect.stringMatching(/DELETE.*notes\/7/)]);
  });

  test("every sender is held: frames, pop-ups, workers, beacons, timers and a page that unloads", async () => {
    const other = await serve({ "/": `<script>${post("/boxed")}</script>` });
    const home = await serve({
      "/frame": `<script>${post("/framed")}</script>`,
      "/pop": `<script>${post("/popped")}</script>`,
      "/worker.js": script(post("/worker")),
      "/sw.js": script(post("/service-worker")),
      "/": `${button("Go", "go()")}<script>function go() {
        navigator.sendBeacon("/beacon", "b"); setTimeout(() => ${post("/late")}, 700);
        const xhr = new XMLHttpRequest(); xhr.open("PUT", "/xhr"); xhr.send();
        new Worker("/worker.js"); navigator.serviceWorker.register("/sw.js"); open("/pop");
        document.body.insertAdjacentHTML("beforeend",
          '<iframe src=/frame></iframe><iframe sandbox=allow-scripts src=${other.url}></iframe>');
        onpagehide = () => { navigator.sendBeacon("/bye"); fetch("/kept", { method: "POST", keepalive: true }) };
        window.fetchLater?.("/later", { method: "POST" });
      }</script>`,
    });
    const { call, click, holding, page } = await visit([home, other]);
    await click("Go");
    const paths = (await holding(8)).map(({ url }) => url.split("/").at(-1));
    expect(paths.sort().join(" ")).toBe("beacon boxed framed late popped service-worker worker xhr");
    expect(await call("open", { url: `${home.url}/next` })).toContain("[Dropped ");
    await call("wait", { seconds: 0.5 });
    expect([changes(home), changes(other)]).toEqual([[], []]);
    expect(
      await page.evaluate("[typeof SharedWorker, typeof WebSocketStream, typeof WebTransport].join()"),
    ).toBe("undefined,undefined,undefined");
  });

  test("a password that a GET form puts in the address is not read, and the page still takes actions", async () => {
    const home = await serve({
      "/": "<form action=/in><input type=password name=pin><button>Enter</button></form>",
      "/in": button("More", 'this.after("Opened")'),
    });
    const { call, find, page } = await visit([home]);
    await page.fill("input", "plum tree");
    const reading = await call("submit", await find("Enter"));
    expect(reading).toContain(`Page url: ${home.url}/in?pin=***`);
    expect(reading + (await call("tabs"))).not.toContain("plum");
    expect(await call("click", element(reading, "More"))).toContain("Opened");
  });

  test("a GET form is held, and one that is dropped stays filled in", async () => {
    const home = await serve({
      "/": `<form action=/find><input name=q><button>Find</button>${button("Script", "this.form.submit()")}
        <button formtarget=_blank formaction=/aside>Aside</button></form>`,
      "/find": "Found",
    });
    const { call, find, type, holding, page } = await visit([home]);
    await type("q", "tea");
    const plain = async (label) => {
      const { fields, target, ...found } = await find(label);
      return found;
    };
    const [field, scripted, aside] = [await find("q"), await plain("Script"), await plain("Aside")];
    expect(await call("press", { ...field, key: "Enter" })).toContain("waits for its held form");
    const [first] = await holding(1);
    expect(await call("click", scripted)).toContain(`Dropped GET ${home.url}/find`);
    expect(await call("send", first)).toContain("No such request");
    await call("click", aside);
    expect(await holding(1)).toMatchObject([{ url: `${home.url}/aside?q=tea` }]);
    expect(await page.inputValue("input")).toBe("tea");
    await call("click", scripted);
    const [request] = await holding(1);
    expect(home.seen.filter(({ url }) => url.includes("?"))).toEqual([]);
    expect(await call("send", request)).toContain("Found");
    expect(home.seen.filter(({ url }) => url.includes("?"))).toMatchObject([{ url: "/find?q=tea" }]);
  });

  test.each(["get", "post"])("a %s form is held in a frame, and behind a service worker", async (method) => {
    const form = `<form method=${method} action=/pay><input name=sum value=5><button>Pay</button></form>`;
    const home = await serve({
      "/": `Outer <iframe src=/form></iframe>`,
      "/form": form,
      "/pay": "Paid",
      "/sw.js": script("onfetch = (event) => event.respondWith(fetch(event.request))"),
    });
    const paid = () => home.seen.filter(({ url }) => url.startsWith("/pay")).length;
    const { call, click, find, holding, page } = await visit([home]);
    await click("Pay");
    const [framed] = await holding(1);
    expect(paid()).toBe(0);
    await call("send", framed);
    await page.evaluate(
      'navigator.serviceWorker.register("/sw.js"), navigator.serviceWorker.ready.then(() => {})',
    );
    await call("open", { url: `${home.url}/form` });
    await click("Pay");
    const [relayed] = await holding(1);
    expect(paid()).toBe(1);
    expect(await call("send", relayed)).toContain("Paid");
    await call("open", { url: `${home.url}/form` });
    await click("Pay");
    expect(await call("open", { url: `${home.url}/form` })).toContain("[Dropped");
    expect(await call("submit", await find("Pay"))).toContain("Paid");
    expect(paid()).toBe(3);
  });

  test("a stream is dropped, and a request that the page gave up is not reported as sent", async () => {
    const home = await serve({
      "/": `<script>const halt = new AbortController()</script>${button(
        "Go",
        `fetch("/stream", { method: "POST", duplex: "half", body: new Blob(["x"]).stream() });
        fetch("/slow", { method: "POST", signal: halt.signal })`,
      )}`,
    });
    const { call, click, holding, page } = await visit([home]);
    expect(await click("Go")).toMatch(/Dropped POST \S+stream: its body/);
    const [request] = await holding(1);
    expect(await call("send", request, () => page.evaluate("halt.abort()"))).toContain("Nothing was sent");
    expect(changes(home)).toEqual([]);
  });

  test("only the held request's own description sends it, and the page learns of a drop", async () => {
    const home = await serve({
      "/": button("Pay", `${post("/pay", '"900"')}.catch(() => this.after("Failed"))`),
    });
    const { call, click, holding } = await visit([home]);
    await click("Pay");
    const [request] = await holding(1);
    for (const [key, value] of Object.entries({ body: "9", url: `${home.url}/other`, method: "PUT" }))
      expect(await call("send", { ...request, [key]: value })).toContain(`"${key}" is not what is held`);
    expect(await click("Pay")).toMatch(/Dropped POST.*Failed/s);
    expect(await call("send", request)).toContain("No such request");
    expect(changes(home)).toEqual([]);
  });

  test("a redirect that keeps the body is held again", async () => {
    const home = await serve({ "/": button("Save", post("/save", '"x"')), "/save": redirect(307, "/moved") });
    const { call, click, holding } = await visit([home]);
    await click("Save");
    await call("send", (await holding(1))[0]);
    const [again] = await holding(1);
    expect([again.url, again.body, changes(home)]).toEqual([`${home.url}/moved`, "x", ["POST /save x"]]);
    await call("send", again);
    await expect.poll(() => changes(home)).toEqual(["POST /save x", "POST /moved x"]);
  });

  test("a signed submit sends its own form once, and nothing else", async () => {
    const home = await serve({
      "/": `<form onsubmit='event.preventDefault(); ${post("/order", '"other"')};
        for (const _ of "12") ${post("/api", "JSON.stringify({ note: this.note.value })")}'>
        <input name=note value=hello><button>Save</button></form>`,
    });
    const { call, find, holding, signed } = await visit([home]);
    await call("submit", await find("Save"));
    expect((await holding(2)).map(({ body }) => body).sort()).toEqual(["other", '{"note":"hello"}']);
    expect([changes(home), signed.length]).toEqual([['POST /api {"note":"hello"}'], 1]);
  });

  test("a signed form that the page changes as it leaves is held", async () => {
    const form = (method, code) => `<form method=${method} action=/pay onsubmit='${code}'>
      <input name=sum value=5><input type=hidden name=token><input name=off value=1 disabled>
      <select name=to><option value=7>Ann<option value=8>Bob</select><textarea name=note>a\n b</textarea>
      <input type=checkbox name=fast checked><button>Pay</button></form>`;
    const home = await serve({
      "/": form("post", 'this.token.value = "t"'),
      "/sum": form("post", "this.sum.value = 900"),
      "/to": form("post", "this.to.value = 8"),
      "/get": form("get", "this.sum.value = 900"),
      "/pay": "Paid",
    });
    const { call, find } = await visit([home]);
    expect(await call("submit", await find("Pay"))).toContain("Paid");
    for (const path of ["/sum", "/to", "/get"]) {
      await call("open", { url: home.url + path });
      expect(await call("submit", await find("Pay")), path).toContain("waits for its held form");
    }
    expect(home.seen.filter(({ url }) => url.startsWith("/pay"))).toHaveLength(1);
  });

  test("nothing leaves past the cap, or when the context closes", async () => {
    const home = await serve({
      "/": button(
        "Go",
        `for (let i = 0; i < 60; i++) navigator.sendBeacon("/" + i); onpagehide = () => navigator.sendBeacon("/bye")`,
      ),
    });
    const { click, holding, page } = await visit([home]);
    await click("Go");
    await holding(50);
    await page.context().close();
    await visit([home]);
    expect(changes(home)).toEqual([]);
  });

  test("a synchronous request, which stops its page, is listed and can be sent", async () => {
    const home = await serve({
      "/": button(
        "Save",
        'const x = new XMLHttpRequest(); x.open("POST", "/save", false); x.send("a"); this.after("Saved")',
      ),
    });
    const { call, click, holding } = await visit([home]);
    expect(held(await click("Save"))).toHaveLength(1);
    expect(await call("send", (await holding(1))[0])).toContain("Saved");
    expect(changes(home)).toEqual(["POST /save a"]);
  });

  test("a password is masked inside a longer value, and as a number", async () => {
    const home = await serve({
      "/": `<input type=password id=word><input type=password id=pin>${button("Go", "go()")}<script>function go() {
        ${post("/a", 'JSON.stringify({ query: "enter(w: " + JSON.stringify(word.value) + ")", n: +pin.value, sum: 1482913 })')};
        ${post("/b", "new URLSearchParams({ data: JSON.stringify([word.value]) })")} }</script>`,
    });
    const { click, holding, page } = await visit([home]);
    await page.fill("#word", 'open "sesame"');
    await page.fill("#pin", "4829");
    await click("Go");
    expect((await holding(2)).map(({ body }) => body).sort()).toEqual([
      'data=["***"]',
      '{"query":"enter(w: \\"***\\")","n":***,"sum":1482913}',
    ]);
  });

  test("a page's socket messages are held, and a worker's are blocked", async () => {
    const server = await socketServer();
    const home = await serve({
      "/w.js": script(`const s = new WebSocket("${server.url}");
        s.onopen = () => { try { s.send("worker"); postMessage("Out") } catch { postMessage("Blocked") } }`),
      "/": `<script>const s = new WebSocket("${server.url}"); s.onclose = () => document.body.append("Closed")</script>
        ${button("Say", 's.send("buy")')}${button("Beat", 's.send("ping")')}
        ${button("Work", 'new Worker("/w.js").onmessage = ({ data }) => this.after(data)')}`,
    });
    const allowedRequests = [{ method: "WEBSOCKET", url: server.url, body: "ping" }];
    const { call, click, holding } = await visit([home, server], { allowedRequests });
    await click("Beat");
    await click("Say");
    const [message] = await holding(1);
    expect(message).toMatchObject({ method: "WEBSOCKET", url: server.url, body: "buy" });
    expect(server.messages).toEqual(["ping"]);
    await call("send", message);
    await click("Say");
    await click("Work");
    expect(await call("wait", { text: "Blocked" })).toMatch(/Blocked.*Closed/s);
    expect(server.messages).toEqual(["ping", "buy"]);
  });

  test("secrets are masked, files and long values are described, and the real bytes are sent", async () => {
    const [value, long] = ['plum "harbour" & lantern', "x".repeat(3000)];
    const home = await serve({
      "/": `<form><input name=word><input type=file name=file></form><script>function go() {
        const [form] = document.forms, word = form.word.value;
        ${post("/parts", "new FormData(form)")}; ${post("/bytes", "new Uint8Array([0, 255])")};
        ${post("/json", `JSON.stringify({ word, note: "${long}", amount: 9, api_key: "Zk81hQp0vB7mWx2LsT94" })`)};
        ${post("/query", 'new URLSearchParams({ word, password: "Zk81hQp0vB7m" })')} }</script>${button("Go", "go()")}`,
    });
    const seal = { secrets: { shop: { value, hosts: [home.host] } } };
    const browsing = await visit([home], { seal, secrets: ["shop"] });
    const { call, click, find, type, holding, root } = browsing;
    writeFileSync(join(root, "a.txt"), "figures");
    await type("word", browsing.seal.redact(value));
    await call("upload", { ...(await find("file")), path: "a.txt" });
    await click("Go");
    const requests = (await holding(4)).sort((a, b) => a.url.localeCompare(b.url));
    expect(requests.map(({ body }) => body)).toEqual([
      `(binary, 2 bytes, SHA-256 ${sha256(Buffer.from([0, 255]))})`,
      `{"word":"***","note":"${long.slice(2000)}… (cut from 3000 bytes, SHA-256 ${sha256(long)})","amount":9,"api_key":"***"}`,
      `"word": "***"\n"file": (file "a.txt", 7 bytes, SHA-256 ${sha256("figures")})`,
      "word=***&password=***",
    ]);
    for (const request of requests) expect(await call("send", request)).toContain("Sent.");
    await expect.poll(() => changes(home)).toHaveLength(4);
    expect(JSON.parse(home.seen.find(({ url }) => url === "/json").body)).toMatchObject({
      word: value,
      note: long,
    });
  });

  test("the option and a policy list requests that need nobody", async () => {
    const paths = ["/search/a?q=1", "/search/..%2Forder", "/searches", "/cart"];
    const home = await serve({ "/": button("Go", paths.map((path) => post(path)).join(";")) });
    const rules = [{ require: `args.url == "${home.url}/cart"`, else: "passkey" }];
    const { call, click, holding, signed } = await visit([home], {
      allowedRequests: [{ method: "POST", url: `${home.url}/search/*` }],
      seal: { policy: { tools: { browser_send: { risk: "write", afterUntrusted: "allow", rules } } } },
    });
    await click("Go");
    const requests = await holding(3);
    await expect.poll(() => changes(home)).toEqual(["POST /search/a?q=1"]);
    for (const request of requests) await call("send", request);
    expect(signed.map(({ args }) => args.url).sort()).toEqual([home.url + paths[1], home.url + paths[2]]);
    const { page } = await openBrowser();
    const allowedRequests = [{ method: "POST", url: "https://*.example.com/" }];
    expect(() => browserTools({ page, allowedDomains: ["*"], allowedRequests })).toThrow("no * in its host");
  });

  test("the application's own use of the page, and of other contexts, is not held", async () => {
    const form = "<form method=post action=/login><button>In</button></form>";
    const home = await serve({ "/": form, "/outer": "<iframe src=/></iframe>" });
    await visit([home]);
    const { page } = await browse([home]);
    await page.goto(home.url);
    await page.click("button");
    const { page: ordinary } = await openBrowser();
    await ordinary.goto(`${home.url}/outer`);
    await ordinary.frameLocator("iframe").locator("button").click();
    await expect.poll(() => changes(home)).toEqual(["POST /login", "POST /login"]);
  });

  test("where any host is allowed, a link's target is judged as an opened URL is", async () => {
    const home = await serve({ "/": `<a href=/away>Away</a>${button("Menu", "")}` });
    const { seal } = await browse([home]);
    const { tools } = await browse([home], { allowedDomains: ["*"] });
    const turns = [
      { name: "browser_open", args: { url: `${home.url}/` } },
      { name: "browser_click", args: { url: `${home.url}/`, ref: "1", role: "button", label: "Menu" } },
      {
        name: "browser_click",
        args: { url: `${home.url}/`, ref: "1", role: "link", label: "Away", target: "https://else.example/" },
      },
    ];
    await WAYS_IN.middleware({ seal, tools, turns }).invoke(ask(`Look at ${home.url}/`), thread());
    expect(await seal.pending()).toMatchObject([{ args: { label: "Away" } }]);
  });
});
