import { messageOf } from "../../errors.js";
import { parseStrictJson } from "../../verify/strict-json.js";
import { isPlainObject } from "../check/arguments.js";
import { rewrite } from "./rewrite.js";
import type { RepairRule } from "./rules.js";

export type Reading = { args: Record<string, unknown>; rules: RepairRule[] } | { problem: string };

const LONG_DIGITS = /\d{16}/;
const LONG_INTEGER = /^-?\d{16,}$/;

function strictObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = parseStrictJson(text);
    return isPlainObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The arguments of a text that needs no closer look. */
export function plainArguments(text: string): Record<string, unknown> | undefined {
  return LONG_DIGITS.test(text) ? undefined : strictObject(text);
}

function isRounded(token: string): boolean {
  if (!LONG_INTEGER.test(token)) return false;
  const value = Number(token);
  return String(value) !== token && BigInt(value) !== BigInt(token);
}

/** Reads a call's raw text. Every value in the result is one that the model wrote in full. */
export function readArguments(text: string, tool: string): Reading {
  const plain = plainArguments(text);
  if (plain) return { args: plain, rules: [] };
  try {
    const { tokens, rules } = rewrite(text, tool);
    // The spaces keep neighbours such as `1 2` from becoming one value.
    const args = parseStrictJson(tokens.join(" ")) as Record<string, unknown>;
    if (tokens.some(isRounded)) return { problem: "An integer is too large to be read exactly." };
    return { args, rules };
  } catch (error) {
    // A position would be one in the rewritten text.
    return { problem: messageOf(error).replace(/ at line \d+, column \d+/, "") };
  }
}
