// Tells a condition that pins a destination ("*@team.example") from one that checks its form ("*@*").
import { mapArgument } from "../../verify/arguments.js";
import { splitRecipients } from "../recipients.js";
import type { ToolPolicy } from "../types.js";
import { compileConditions } from "./conditions.js";

const HOST = /(?<=@|\/\/)[\p{L}\p{N}.-]+/gu;
const MAX_HOSTS = 8;

const otherDigits = (text: string): string => text.replace(/\d/g, (digit) => (digit === "7" ? "3" : "7"));
const otherLetters = (text: string): string =>
  text.replace(/\p{L}/gu, (letter) => {
    const other = letter.toLowerCase() === "c" ? "d" : "c";
    return letter === letter.toLowerCase() ? other : other.toUpperCase();
  });
const other = (text: string): string => (/\d/.test(text) ? otherDigits(text) : otherLetters(text));

/** Values of the same form that belong to somebody else: one for each host in it, and each other recipient. */
function strangersLike(value: string): string[] {
  const strangers: string[] = [];
  for (const { 0: host, index } of value.matchAll(HOST)) {
    if (strangers.length === MAX_HOSTS) return [value];
    const labels = host.split(".");
    const owner = Math.max(0, labels.length - 2);
    const changed = labels.with(owner, other(labels[owner] ?? "")).join(".");
    strangers.push(value.slice(0, index) + changed + value.slice(index + host.length));
  }
  // Words before an address in brackets are its display name.
  const parts = value.includes("<") ? [] : splitRecipients(value);
  const hostless = parts.length > 1 ? parts.filter((part) => part.search(HOST) < 0) : [];
  if (hostless.length > MAX_HOSTS) return [value];
  for (const part of hostless) strangers.push(value.replace(part, () => other(part)));
  return strangers.length > 0 ? strangers : [other(value)];
}

export type PinTest = (value: string | number, args: unknown) => boolean;

/** For a value that has passed `allow`: whether a stranger's would have failed. */
export function pinTest(tool: ToolPolicy, name: string): PinTest {
  const { allow } = tool;
  const own = Object.entries(allow ?? {}).filter(([key]) => key.replace(/\.\*$/, "") === name);
  if (own.some(([, condition]) => condition.oneOf)) return () => true;
  const conditions = typeof allow === "function" ? allow : own.length > 0 && Object.fromEntries(own);
  if (!conditions) return () => false;
  const checks = compileConditions(conditions, [], tool);
  return (value, args) =>
    strangersLike(String(value)).every((text) => {
      const stranger = typeof value === "number" ? Number(text) : text;
      const probe = mapArgument(args, name, (held) => (Array.isArray(held) ? [stranger] : stranger));
      try {
        return !checks.every((check) => check.test(probe) === true);
      } catch {
        return true;
      }
    });
}
