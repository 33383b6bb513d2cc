// What one tool's calls have in common. It keeps a bounded summary, never the calls.
import { CallsealError } from "../../../errors.js";
import { argumentValues, isRecord, ownValue } from "../../../verify/arguments.js";
import type { ArgumentCheck } from "../../decide/confine.js";
import { isInexact, type LoggedCall } from "../../logged-call.js";
import { isNameable, type Role, roleOf } from "../../roles.js";
import { exceeds, type Risk, type Tests, type ToolPolicy } from "../../types.js";
import { type Draft, isNameableTool, suggestRisk, UNNAMEABLE_TOOL } from "../draft.js";
import { quoted } from "../write.js";
import { Folders } from "./folders.js";
import { SeenHosts } from "./hosts.js";
import { Values } from "./values.js";

const MAX_ARGUMENTS = 1000;
const MAX_SMALL_SET = 8;
const MAX_DESTINATIONS = 100;

interface Argument {
  role: Role | undefined;
  seen: Values | Folders | SeenHosts;
  optional: boolean;
  inexact: boolean;
}

/** Each value in the arguments that is no list or object, under the name that a policy would give it. */
function leavesOf(value: unknown, name = ""): [string, unknown][] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, name));
  if (!isRecord(value)) return [[name, value]];
  return Object.entries(value).flatMap(([key, member]) =>
    isNameable(key) ? leavesOf(member, name ? `${name}.${key}` : key) : [],
  );
}

export class ToolLearner {
  readonly #name: string;
  readonly #guardPath: ArgumentCheck;
  readonly #arguments = new Map<string, Argument>();
  readonly #hosts = new SeenHosts();
  #calls = 0;
  #risk: Risk | undefined;
  #isClosure = false;
  #neededPerson = false;

  constructor(name: string, guardPath: ArgumentCheck) {
    this.#name = name;
    this.#guardPath = guardPath;
  }

  add(call: LoggedCall): void {
    for (const [name, value] of leavesOf(call.args)) this.#discover(call, name, value);
    for (const [name, argument] of this.#arguments) {
      argument.inexact ||= isInexact(call, name);
      for (const value of argumentValues(call.args, name)) {
        const absent = value === undefined || Number.isNaN(value) || (value === null && argument.role);
        const items = absent ? [] : [value].flat();
        argument.optional ||= items.length === 0;
        for (const item of items) argument.seen.add(item);
      }
    }
    if (call.risk && (!this.#risk || exceeds(call.risk, this.#risk))) this.#risk = call.risk;
    this.#isClosure ||= call.kind === "closure";
    this.#neededPerson ||= call.verdict === "passkey";
    this.#calls++;
  }

  draft(): Draft {
    const name = this.#name;
    if (!isNameableTool(name)) return { name, notes: [UNNAMEABLE_TOOL] };
    const [policy, why] = this.#riskFields();
    const notes = [`Calls: ${this.#calls}.`, why];
    if (this.#neededPerson) {
      policy.approval = "passkey";
      notes.push("The policy in force wanted a person for some calls, so this one does for all.");
    }
    const allow: Record<string, Tests> = {};
    for (const [argument, { role, seen, optional, inexact }] of this.#arguments) {
      if (role === "command") Object.assign(policy, { command: argument, commands: { "*": "passkey" } });
      else if (role) policy[role] = [...(policy[role] ?? []), argument + (optional ? "?" : "")];
      if (seen instanceof SeenHosts) continue;
      const tests = optional || (inexact && role !== "paths") ? undefined : seen.tests();
      const cause = optional ? "some calls leave it out" : "its values are too varied, or were not kept";
      if (tests) allow[argument] = tests;
      else notes.push(`No condition on ${quoted(argument)}: ${cause}.`);
    }
    if (policy.urls) Object.assign(policy, this.#hosts.fields());
    if (policy.privateHosts) notes.push("It reached private hosts. Keep only those that you meant it to.");
    if (Object.keys(allow).length > 0) policy.allow = allow;
    return { name, policy, notes };
  }

  #discover(call: LoggedCall, name: string, value: unknown): void {
    const known = this.#arguments.get(name);
    if (known?.role) return;
    const guessed = typeof value === "string" ? roleOf(this.#name, name) : undefined;
    const role = (ownValue(call.roles, name) as Role | undefined) ?? guessed;
    if (known && !role) return;
    if (this.#arguments.size >= MAX_ARGUMENTS) {
      const message = `${quoted(this.#name)} was called with over ${MAX_ARGUMENTS} argument names. Narrow the calls with --thread.`;
      throw new CallsealError("too_large", message);
    }
    this.#arguments.set(name, {
      role,
      seen: this.#summaryFor(role),
      optional: this.#calls > 0,
      inexact: false,
    });
  }

  #summaryFor(role: Role | undefined): Argument["seen"] {
    if (role === "paths") return new Folders(this.#guardPath);
    if (role === "urls") return this.#hosts;
    return new Values(role === "destinations" ? MAX_DESTINATIONS : MAX_SMALL_SET);
  }

  #riskFields(): [ToolPolicy, note: string] {
    if (this.#risk) {
      // A closure that runs code can only have run as an external one.
      const external = this.#risk === "code_exec" && this.#isClosure;
      return [{ risk: this.#risk, ...(external && { runner: "external" }) }, "The risk is the recorded one."];
    }
    const roles = [...this.#arguments.values()].flatMap(({ role }) => role ?? []);
    const [risk, why] = suggestRisk({ name: this.#name }, roles);
    if (risk !== "code_exec") return [{ risk }, why];
    if (!this.#isClosure) return [{ risk, approval: "passkey" }, why];
    return [{ risk: "destructive" }, "It seems to run code in your process, so a person signs each call."];
  }
}
