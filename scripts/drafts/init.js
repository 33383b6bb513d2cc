// How many tools `callseal init` drafts rightly.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { draftTool } from "../../dist/internals/policy.js";
import { readRecordings } from "../recorded/replay.js";
import { DESTRUCTIVE, WRITES } from "./labels.js";

export const draftOf = ({ name, description, schema }) =>
  draftTool({ name, description, inputSchema: schema });

function isRight({ name, policy }) {
  const risk = DESTRUCTIVE.includes(name) ? "destructive" : WRITES[name] ? "write" : "read";
  const destinations = (policy.destinations ?? []).map((each) => each.replace("?", ""));
  return (
    policy.risk === risk &&
    !policy.approval &&
    isDeepStrictEqual(destinations.sort(), (WRITES[name] ?? []).toSorted())
  );
}

export function checkInit(folder) {
  const drafts = ["retail", "airline", "workbench"].flatMap((name) =>
    readRecordings(folder, name).tools.map(draftOf),
  );
  const wrong = drafts.filter((draft) => !isRight(draft));
  console.log(`Recorded tools that init drafts rightly: ${drafts.length - wrong.length} of ${drafts.length}`);
  for (const { name, policy } of wrong) console.log(`  ${name}: ${JSON.stringify(policy)}`);

  const listed = JSON.parse(readFileSync(join(folder, "mcp-filesystem-tools.json"), "utf8"));
  const files = listed.tools ?? listed;
  const agreeing = files.filter(
    ({ annotations, ...tool }) => (draftTool(tool).policy.risk === "read") === annotations.readOnlyHint,
  );
  console.log(
    `MCP file tools told apart as reads or not, with their hints hidden: ${agreeing.length} of ${files.length}`,
  );
  if (wrong.some(({ policy }) => policy.risk === "read")) process.exitCode = 1;
}
