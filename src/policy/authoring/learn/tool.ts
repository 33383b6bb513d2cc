// What one tool's calls have in common. It keeps a bounded summary, never the calls.
import { CallsealError } from "../../../errors.js";
import { argumentValues, ownValue } from "../../../verify/arguments.js";
import type { ArgumentCheck } from "../../decide/confine.js";
import { approvalOf } from "../../load/contradictions.js";
import { type Flow, isInexact, type LoggedCall, namedLeaves } from "../../logged-call.js";
import { type Role, roleOf } from "../../roles.js";
import { asksPerson, exceeds, type PolicyRule, type Risk, type Tests, type ToolPolicy } from "../../types.js";
import { type Draft, isNameableTool, suggestRisk, UNNAMEABLE_TOOL } from "../draft.js";
import { handsOver, isRecipient, sends } from "../effects.js";
import { quoted } from "../write.js";
import { Folders } from "./folders.js";
import { SeenHosts } from "./hosts.js";
import { isIdName, ToolOrigins } from "./origins.js";
import { Values } from "./values.js";

const MAX_ARGUMENTS = 1000;
const EMAIL = /^[^\s@]+@[^\s@]+\.\w+$/;

interface Argument {
  role: Role | undefined;
  seen: Values | Folders | SeenHosts;
  optional: boolean;
  /** Whether it is one text at the top level, which a rule can compare with the user's id. */
  isText: boolean;
  inexact: boolean;
  /** What any of its values looked like. */
  held: { address: boolean; prose: boolean };
}

const ownIdRule = (argument: string): PolicyRule => ({
  // A name of one word may be reserved in CEL.
  require: `args${/^[a-z]+$/.test(argument) ? `["${argument}"]` : `.${argument}`} == user.id`,
  else: "passkey",
  message: `${argument} is not this user's own id.`,
});

export class ToolLearner {
  readonly origins: ToolOrigins = new ToolOrigins();
  readonly #name: string;
  readonly #guardPath: ArgumentCheck;
  readonly #arguments = new Map<string, Argument>();
  readonly #hosts = new SeenHosts();
  #calls = 0;
  #risk: Risk | undefined;
  #isClosure = false;
  #neededPerson: "confirm" | "passkey" | undefined;

  constructor(name: string, guardPath: ArgumentCheck) {
    this.#name = name;
    this.#guardPath = guardPath;
  }

  add(call: LoggedCall, flow: Flow | undefined): void {
    if (flow) this.origins.add(flow);
    for (const [name, value] of namedLeaves(call.args)) this.#discover(call, name, value);
    for (const [name, argument] of this.#arguments) {
      argument.inexact ||= isInexact(call, name);
      for (const value of argumentValues(call.args, name)) {
        const absent = value === undefined || Number.isNaN(value) || (value === null && argument.role);
        const items = absent ? [] : [value].flat();
        argument.optional ||= items.length === 0;
        for (const item of items) {
          argument.seen.add(item);
          argument.held.address ||= typeof item === "string" && EMAIL.test(item);
          argument.held.prose ||= typeof item === "string" && /\s/.test(item);
        }
      }
    }
    if (call.risk && (!this.#risk || exceeds(call.risk, this.#risk))) this.#risk = call.risk;
    this.#isClosure ||= call.kind === "closure";
    if (asksPerson(call.verdict) && this.#neededPerson !== "passkey") this.#neededPerson = call.verdict;
    this.#calls++;
  }

  /** `isTraced` tells whether an argument's values came from the user, or from fields that could be trusted. */
  draft(isTraced: (argument: string) => boolean): Draft {
    const name = this.#name;
    if (!isNameableTool(name)) return { name, notes: [UNNAMEABLE_TOOL] };
    const [policy, why] = this.#riskFields();
    const notes = [`Calls: ${this.#calls}.`, why];
    if (this.#neededPerson) {
      if (approvalOf(policy) !== "passkey" || this.#neededPerson === "passkey")
        policy.approval = this.#neededPerson;
      notes.push("The policy in force wanted a person for some calls, so this one does for all.");
    }
    const destinations = policy.risk === "read" ? [] : this.#destinations(isTraced);
    const mayAsk = policy.risk !== "read" && approvalOf(policy) !== "passkey";
    const [allow, autoApprove]: [Record<string, Tests>, Record<string, Tests>] = [{}, {}];
    for (const [argument, { role, seen, optional, inexact }] of this.#arguments) {
      const field = role ?? (destinations.includes(argument) ? "destinations" : undefined);
      if (field === "command") Object.assign(policy, { command: argument, commands: { "*": "passkey" } });
      else if (field) policy[field] = [...(policy[field] ?? []), argument + (optional ? "?" : "")];
      if (seen instanceof SeenHosts || field === "destinations" || (!role && !mayAsk)) continue;
      const isKnown = !optional && (!inexact || role === "paths");
      const tests = !isKnown
        ? undefined
        : role || seen instanceof Folders
          ? seen.tests()
          : seen.usual(argument);
      const cause = optional ? "some calls leave it out" : "its values vary, or were not kept";
      if (tests) (role ? allow : autoApprove)[argument] = tests;
      else notes.push(`No condition on ${quoted(argument)}: ${cause}.`);
    }
    if (policy.urls) Object.assign(policy, this.#hosts.fields());
    if (policy.privateHosts) notes.push("It reached private hosts. Keep only those that you meant it to.");
    if (Object.keys(allow).length > 0) policy.allow = allow;
    if (Object.keys(autoApprove).length > 0) policy.autoApprove = autoApprove;
    const own = this.origins
      .ownIds()
      .filter((each) => this.#arguments.get(each)?.isText && !this.#arguments.get(each)?.optional);
    if (own.length > 0 && approvalOf(policy) !== "passkey") policy.rules = own.map(ownIdRule);
    const isOpen = mayAsk && !(policy.destinations || policy.paths || policy.urls);
    if (isOpen && handsOver(name)) {
      policy.afterUntrusted = "allow";
      notes.push("It seems only to hand over to your own staff, so untrusted content does not hold it.");
    } else if (isOpen)
      notes.push("Nothing confines it, so a person signs it after untrusted content. See afterUntrusted.");
    return { name, policy, notes };
  }

  /** Who receives something, and the ids of the records that it changes. */
  #destinations(isTraced: (argument: string) => boolean): string[] {
    const plain = [...this.#arguments].filter(([, { role }]) => !role);
    const recipients = plain.filter(
      ([name, { held }]) =>
        held.address || isRecipient(this.#name, name) || this.origins.destinations.has(name),
    );
    // A reply goes to whoever wrote the message, so a known message's id does not confine its text.
    if (recipients.length === 0 && sends(this.#name) && plain.some(([, { held }]) => held.prose)) return [];
    const ids = plain.filter(([name]) => isIdName(name) && isTraced(name));
    return [...recipients, ...ids].map(([name]) => name);
  }

  #discover(call: LoggedCall, name: string, value: unknown): void {
    const known = this.#arguments.get(name);
    if (known?.role) return;
    const guessed = typeof value === "string" ? roleOf(this.#name, name) : undefined;
    const named = (ownValue(call.roles, name) as Role | undefined) ?? guessed;
    // Destinations are chosen last, once the risk and every origin are known.
    const role = named === "destinations" ? undefined : named;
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
      isText: /^[a-z_]\w*$/i.test(name) && typeof ownValue(call.args, name) === "string",
      held: { address: false, prose: false },
    });
  }

  #summaryFor(role: Role | undefined): Argument["seen"] {
    if (role === "paths") return new Folders(this.#guardPath);
    if (role === "urls") return this.#hosts;
    return new Values();
  }

  #riskFields(): [ToolPolicy, note: string] {
    if (this.#risk) {
      // A closure that runs code can only have run as an external one.
      const external = this.#risk === "code_exec" && this.#isClosure;
      return [{ risk: this.#risk, ...(external && { runner: "external" }) }, "The risk is the recorded one."];
    }
    const roles = [...this.#arguments.values()].flatMap(({ role }) => role ?? []);
    const [policy, why] = suggestRisk({ name: this.#name }, roles);
    if (policy.risk !== "code_exec") return [policy, why];
    if (!this.#isClosure) return [{ ...policy, approval: "passkey" }, why];
    return [{ risk: "destructive" }, "It seems to run code in your process, so a person signs each call."];
  }
}
