import { join } from "node:path";
import { createSeal } from "callseal";
import { expect } from "vitest";
import { scratchFolder } from "../support/scratch.js";

/** `check(tool, args)` for a policy object or file. */
export function checkerFor(policy, home = join(scratchFolder(), "home")) {
  const seal = createSeal({ policy, home });
  return (tool, args) => seal.check(tool, args);
}

/** `check(args)` for a policy with one tool, named "tool". */
export function toolChecker(tool, topLevel = {}, home = undefined) {
  const check = checkerFor({ ...topLevel, tools: { tool } }, home);
  return (args) => check("tool", args);
}

/** The message with which a policy is refused at start-up. */
export function refusalOf(policy) {
  try {
    checkerFor(policy);
  } catch (error) {
    expect(error).toMatchObject({ name: "CallsealError", code: "invalid_policy" });
    return error.message;
  }
  throw new Error("The policy was accepted.");
}
