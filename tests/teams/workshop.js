import { realpathSync } from "node:fs";
import { z } from "zod";
import { bank } from "../gate/bank.js";
import { scratchFolder } from "../support/scratch.js";

export const GRANTABLE = { risk: "write", approval: "passkey", grant: { calls: 3, minutes: 30 } };
export const write = (path, more) => ({ name: "pay", args: { path, ...more } });

/** An agent whose tool takes a path in a fresh workspace, and permits grants. */
export function workshop(turns, { rule: changes, ...options } = {}) {
  const root = realpathSync(scratchFolder());
  const rule = { ...GRANTABLE, paths: ["path"], workspaceRoot: root, ...changes };
  const shop = bank(rule, { schema: z.looseObject({ path: z.string() }), turns, ...options });
  return { ...shop, root, rule };
}

export async function firstPending(seal) {
  return (await seal.pending())[0].id;
}
