import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { ask, auditLog, CLI, codes, resume, thread } from "../support/agents.js";
import { openService } from "../support/service.js";
import { desk, nextRequest, REFUND, refund } from "./desk.js";

const rule = { ...REFUND, approvers: ["group:managers"] };
const manager = (seal, name) => testApprover(seal, { name, groups: ["managers"] });
const cli = (seal, ...args) => promisify(execFile)(process.execPath, [CLI, ...args, "--home", seal.home]);

test.each(["embedded", "shared"])("a quorum takes different members, and nobody else (%s)", async (kind) => {
  const service = kind === "shared" ? await openService() : undefined;
  const { seal, agent } = desk({ rule: { ...rule, quorum: 2 }, service });
  await agent.invoke(ask(), thread());
  const { id } = await nextRequest(seal);
  const outsider = await testApprover(seal, { name: "managers", groups: ["clerks"] });
  await expect(outsider.approve(id)).rejects.toThrow("may not sign");
  await expect(testApprover(seal, { name: "group:managers" })).rejects.toThrow("names a group");
  await (await manager(seal, "ann")).approve(id);
  await expect((await manager(seal, "ann")).approve(id)).rejects.toThrow("may not sign");
  await (await manager(seal, "bo")).approve(id);
  expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok"]);
  expect(JSON.stringify(await seal.trace("thread"))).toContain('"groups":["managers"]');
});

test("leaving a group ends a signature that is not yet claimed, and a grant, and is logged", async () => {
  const granting = {
    ...rule,
    risk: "write",
    approval: "passkey",
    afterUntrusted: "allow",
    grant: { calls: 9, minutes: 9 },
  };
  const { seal, agent, runs } = desk({ rule: granting, turns: [refund(), refund()] });
  const ann = await manager(seal, "ann");
  await agent.invoke(ask(), thread("granted"));
  await ann.grant((await nextRequest(seal)).id);
  expect(codes(await agent.invoke(resume(), thread("granted")))).toEqual(["ok", "ok"]);
  await agent.invoke(ask(), thread());
  await ann.approve((await nextRequest(seal)).id);

  await cli(seal, "groups", "remove", "managers", "ann");
  expect(codes(await agent.invoke(resume(), thread()))).toEqual(["verification_failed"]);
  expect((await agent.invoke(ask(), thread("granted"))).__interrupt__).toHaveLength(1);
  expect(runs).toHaveLength(2);
  const log = JSON.stringify(await auditLog(seal));
  expect(log.match(/group\.\w+/g)).toEqual(["group.add", "group.remove"]);
  await cli(seal, "audit", "verify");
});

test("a rule's group inherits the tool's whole quorum", async () => {
  const rules = [{ require: "args.amount < 5", else: "passkey", approvers: ["group:managers"] }];
  const { seal, agent } = desk({ rule: { risk: "write", quorum: 2, rules } });
  await agent.invoke(ask(), thread());
  await (await manager(seal, "ann")).approve((await nextRequest(seal)).id);
  expect(await seal.pending()).toHaveLength(1);
});

test("a group's name is checked at load", () => {
  const policy = { tools: { refund: { ...REFUND, approvers: ["group: managers"] } } };
  expect(() => createSeal({ policy })).toThrow("a group's name is");
});
