import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bank, runSql, SIGNED } from "../gate/bank.js";
import { auditLog, codes, replies } from "../support/agents.js";
import { watchCauses } from "../support/log.js";

const modeOf = (...path) => statSync(join(...path)).mode & 0o777;
const testModes = test.skipIf(process.platform === "win32");

/** A bank on a home that was used once, closed, and then given to `change`. */
async function reopened(change) {
  const before = bank(SIGNED);
  await before.start("before");
  await before.seal.close();
  change(before.seal.home);
  return before.redeploy(SIGNED);
}

const savingKey = (save) => (home) => {
  const path = join(home, "agent-key.json");
  writeFileSync(path, save(readFileSync(path, "utf8")));
};

testModes("the home and all in it are for the owner only", async () => {
  const { seal, start } = bank(SIGNED);
  await start();
  expect(modeOf(seal.home)).toBe(0o700);
  expect(readdirSync(seal.home).map((name) => modeOf(seal.home, name))).toEqual(Array(5).fill(0o600));
});

testModes("a key that was left readable is made private again", async () => {
  const { seal, start } = await reopened((home) => chmodSync(join(home, "agent-key.json"), 0o644));
  await start();
  expect(modeOf(seal.home, "agent-key.json")).toBe(0o600);
});

test("a key saved with a byte-order mark, CRLF, blank lines and padding is the same key", async () => {
  const padded = (text) => text.replace(/(Key": "[^"]+)/g, "$1=");
  const { seal, start } = await reopened(
    savingKey((text) => `\ufeff\n${padded(text)}\n`.replaceAll("\n", "\r\n")),
  );
  await start();
  const [first, second] = (await auditLog(seal)).flatMap(({ receipt }) => receipt ?? []);
  expect(second).toMatchObject({ agentKey: first.agentKey, intent: { agent: first.intent.agent } });
});

test.each([
  ["is not JSON in UTF-8", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["is not JSON in UTF-8", (text) => text.replace('"privateKey": "', '"privateKey": ')],
  ["needs a privateKey", (text) => text.replace(/("privateKey": ")./, "$1")],
  ["does not belong", (text) => text.replace(/("publicKey": ")[^"]+/, `$1${"A".repeat(43)}`)],
  ["has a version", (text) => text.replace('"version": 1', '"version": 2')],
  ["has no agentId", (text) => text.replace("agentId", "agentid")],
])("a key file that %s denies calls, and is not quoted", async (complaint, save) => {
  const causeOf = watchCauses();
  let privateKey;
  const { start, runs } = await reopened(
    savingKey((text) => {
      ({ privateKey } = JSON.parse(text));
      return save(text);
    }),
  );
  const content = causeOf(replies(await start())[0]);
  expect(content).toContain(complaint);
  expect(content).not.toContain(privateKey.slice(1, 8));
  expect(runs).toEqual([]);
});

test("a database from a newer version is refused", async () => {
  const { seal, start, runs } = await reopened((home) =>
    runSql(home, "insert into migrations values (999, 0)"),
  );
  expect(codes(await start())).toEqual(["gate_unavailable"]);
  expect(runs).toEqual([]);
  await expect(seal.pending()).rejects.toThrow(/version 999 .* Upgrade callseal/);
});

test("a database that cannot be opened denies reads, until it is put right", async () => {
  const { seal, start, runs } = await reopened(() => {});
  const path = join(seal.home, "callseal.db");
  const intact = readFileSync(path);
  writeFileSync(path, "This is not a database.");
  const reader = bank({ risk: "read" }, { home: seal.home });
  expect(codes(await reader.start("a"))).toEqual(["gate_unavailable"]);
  expect(codes(await start())).toEqual(["gate_unavailable"]);
  expect([...runs, ...reader.runs]).toEqual([]);
  writeFileSync(path, intact);
  expect(codes(await reader.start("b"))).toEqual(["ok"]);
});
