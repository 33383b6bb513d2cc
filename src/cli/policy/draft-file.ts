import { lstatSync, writeFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { CallsealError } from "../../errors.js";
import type { Draft } from "../../policy/authoring/draft.js";
import { policyYaml } from "../../policy/authoring/write.js";
import { printable } from "../../visible.js";

export interface DraftOptions {
  out: string;
  workspace: string;
}

export function refuseExisting({ out }: DraftOptions): void {
  if (lstatSync(out, { throwIfNoEntry: false }))
    throw new CallsealError("conflict", `${out} already exists. Name another file with --out.`);
}

export function writeDraft({ out, workspace }: DraftOptions, heading: string[], drafts: Draft[]): void {
  const root = relative(dirname(resolve(out)), resolve(workspace)) || ".";
  writeFileSync(out, policyYaml(heading, drafts, root), { flag: "wx" });
  const entries = drafts.filter(({ policy }) => policy).length;
  console.log(`Wrote ${printable(out)}. Tools: ${entries}. Read it before you use it.`);
}
