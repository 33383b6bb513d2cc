import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { SoftwarePasskey } from "../../dist/internals/service.js";
import { CLI, codes, replies } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { describeOnEachStore, describeOnPostgres } from "../support/postgres.js";
import { newKey, query } from "../support/postgres-server.js";
import { endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { openService } from "../support/service.js";
import { app, callseal, flags, SITE } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

const send = (seal, url, method = "GET", body = {}) =>
  seal.handler(
    new Request(url, {
      method,
      headers: { origin: "https://shop.example" },
      body: method === "GET" ? null : JSON.stringify(body),
    }),
  );

describeOnEachStore("seal.handler", (newStore) => {
  test("serves the pages with or without the prefix, and a link only shows its request", async () => {
    const { seal, pause, wake, pay } = app({ ...(await newStore()), url: `${SITE}/` });
    const { id, url } = await pause();
    expect(url).toBe(`${SITE}/approve/${id}`);
    for (const base of [SITE, "http://localhost:3000"]) {
      for (const path of [`approve/${id}`, `api/requests/${id}`, "assets/approve.page.js", "console/home"])
        expect([path, (await send(seal, `${base}/${path}`)).status]).toEqual([path, 200]);
      expect((await send(seal, base)).headers.get("location")).toBe(`${SITE}/console/home`);
      for (const verb of ["reject", "%72eject", "revoke", "later"])
        expect([verb, (await send(seal, `${base}/api/requests/${id}/${verb}`, "POST")).status]).toEqual([
          verb,
          401,
        ]);
      for (const path of ["v1/challenge", "agent/register", "metrics"])
        expect((await send(seal, `${base}/${path}`, "POST")).status).toBe(404);
    }
    const assertion = new SoftwarePasskey().sign("unenrolled", new URL(SITE).origin);
    const edit = { set: { amount: 6 }, assertion };
    expect((await send(seal, `${SITE}/api/requests/${id}/edit`, "POST", edit)).status).toBe(403);
    expect(await seal.pending()).toHaveLength(1);
    await (await testApprover(seal)).reject(id, { reason: "Ask Monday." });
    const state = await wake();
    expect([codes(state), pay.runs]).toEqual([["rejected"], []]);
    expect(replies(state)[0].content).toContain("Ask Monday.");
  });
});

describeOnPostgres("a seal with database and key", (newStore) => {
  test("is one agent across replicas, with no file and no key stored", async () => {
    const [store, folder] = [await newStore(), scratchFolder()];
    vi.stubEnv("CALLSEAL_HOME", join(folder, "home"));
    const first = app({ ...store, url: SITE });
    vi.stubEnv("CALLSEAL_DATABASE", `${store.database}?application_name=second`);
    vi.stubEnv("CALLSEAL_KEY", `${store.key}\n`);
    const second = app({ url: SITE }, first);
    const { id, checkpoint } = await first.pause();
    await (await testApprover(second.seal)).approve(id);
    expect(codes(await second.wake())).toEqual(["ok"]);
    expect(codes(await first.agent.invoke(null, checkpoint))).toEqual(["ok"]);
    expect(first.pay.runs).toHaveLength(1);
    await first.pause("other");
    expect(await app({ name: "another" }).seal.pending()).toEqual([]);
    expect((await callseal("audit", "verify", ...flags(store))).stdout).toContain("Receipts: 1.");
    expect(readdirSync(folder)).toEqual([]);
    const names = (await query(store.database, "select name from settings order by 1")).map(
      ({ name }) => name,
    );
    expect(names).toEqual(["database_id", "service_public_key", "url"]);
    await expect(app({ ...store, key: newKey() }).seal.pending()).rejects.toThrow("another service key");
  });

  test("an administrator, and nobody else, can be invited before any seal has used the database", async () => {
    const store = await newStore();
    const invite = (role) =>
      callseal("people", "invite", "Ann", "--role", role, "--url", SITE, ...flags(store));
    expect((await invite("approver")).stderr).toContain("has never run on it");
    const [token] = /(?<=enroll\/)\w+/.exec((await invite("administrator")).stdout);
    const { seal } = app({ ...store, url: SITE });
    expect((await send(seal, `${SITE}/enroll/${token}`)).status).toBe(200);
    expect((await callseal("invitations", "list", ...flags(store))).stdout).toContain("Ann");
  });

  test("doctor opens the database that the variables name, and says what is wrong with it", async () => {
    const store = await newStore();
    vi.stubEnv("CALLSEAL_HOME", join(scratchFolder(), "home"));
    vi.stubEnv("PATH", "");
    const doctor = async (database, key) => {
      vi.stubEnv("CALLSEAL_DATABASE", database);
      vi.stubEnv("CALLSEAL_KEY", key);
      const { status, stdout } = await callseal("doctor");
      return `${status} ${/^.* PostgreSQL .*$/m.exec(stdout)}`;
    };
    expect(await doctor(store.database, store.key)).toMatch(/^0 ok.*first use/);
    expect(await query(store.database, "select 1 from pg_tables where tablename = 'migrations'")).toEqual([]);
    await app(store).seal.pending();
    expect(await doctor(store.database, store.key)).toMatch(/^0 ok/);
    expect(await doctor(store.database, newKey())).toMatch(/^1 no.*another service key.*CALLSEAL_KEY/);
    expect(await doctor(store.database, "")).toMatch(/^1 no.*No key was given.*CALLSEAL_KEY/);
    expect(await doctor(`${store.database}_gone`, store.key)).toMatch(/^1 no.*does not exist/);
  });

  test("moves the key out of a database that version 0.1 left it in, and refuses until then", async () => {
    const { database } = await newStore();
    const [key, out, other] = ["key", "out", "other"].map((name) => join(scratchFolder(), name));
    await (await openService({ database, key })).close();
    const { privateKey } = JSON.parse(readFileSync(key, "utf8"));
    await query(database, `insert into settings values ('service_private_key', '${privateKey}')`);
    expect((await callseal("serve", "--port", "0", "--database", database)).stderr).toContain("needs a key");
    await expect(openService({ database, key: other })).rejects.toThrow("callseal move-key");
    expect((await callseal("move-key", "--database", database, "--out", out)).status).toBe(0);
    expect(JSON.stringify(await query(database, "select * from settings"))).not.toContain(privateKey);
    expect((await callseal("audit", "verify", ...flags({ database, key: out }))).stdout).toContain(
      "Log verified",
    );
  });
});

test("half a configuration is an error that never quotes the key, and one variable alone is not read", async () => {
  const [database, key] = ["postgres://localhost/none", (await callseal("keygen")).stdout];
  createSeal({ database, key });
  vi.stubEnv("CALLSEAL_HOME", "");
  for (const [options, message] of [
    [{ database }, "callseal keygen"],
    [{ key }, 'needs "database"'],
    [{ database, key: key.slice(0, 40) }, /^The key must be the whole line that `callseal keygen` prints.$/],
    [{ database: "mysql://localhost", key }, "postgres://"],
    [{ database, key, service: {} }, "cannot go with"],
    [{ url: "http://shop.example" }, "as passkeys need"],
    [{ retentionDays: 1 }, "other projects"],
  ])
    expect(() => createSeal(options)).toThrow(message);
  vi.stubEnv("CALLSEAL_HOME", join(scratchFolder(), "home"));
  vi.stubEnv("CALLSEAL_DATABASE", database);
  const { seal } = app({});
  expect(await seal.pending()).toEqual([]);
  await expect(seal.handler(new Request(SITE))).rejects.toThrow('"url"');
});

test("a shared service's agentKey may be the key itself", async () => {
  const service = await openService();
  const text = readFileSync(service.agentKey, "utf8");
  const pending = (agentKey) =>
    app({ home: scratchFolder(), service: { ...service, agentKey } }).seal.pending();
  for (const agentKey of [text, JSON.parse(text).privateKey]) expect(await pending(agentKey)).toEqual([]);
  await expect(pending(text.slice(0, -9))).rejects.toThrow(/^The key in agentKey is not JSON in UTF-8.$/);
});

describeInBrowser("the pages under seal.handler", () => {
  test("enrol from the command's link, and a passkey rejects without leaving a sign-in", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const options = {
      home: join(scratchFolder(), "home"),
      url: `http://localhost:${server.address().port}/approvals`,
    };
    const { seal, pause, wake } = app(options);
    server.on("request", getRequestListener(seal.handler, { overrideGlobalObjects: false }));
    const enroll = spawn(process.execPath, [CLI, "enroll", ...flags(options)]);
    endWithTest(enroll);
    let printed = "";
    enroll.stdout.on("data", (chunk) => (printed += chunk));
    const { page } = await openBrowser();
    await page.goto(
      await vi.waitUntil(() => new RegExp(`${options.url}/enroll/\\w+`).exec(printed)?.[0], 30_000),
    );
    await page.getByRole("button").first().click();
    await vi.waitUntil(() => printed.includes("Enrolled"), 20_000);
    await page.goto((await pause()).url);
    await page.getByRole("button", { name: "Reject", exact: true }).click();
    await page.locator(".outcome").getByText("Rejected", { exact: true }).waitFor();
    expect(codes(await wake())).toEqual(["rejected"]);
    expect(await page.context().cookies()).toEqual([]);
  });
});
