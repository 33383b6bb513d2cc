import { CallsealError, messageOf } from "../../errors.js";
import { lintTool } from "../../policy/authoring/lint.js";
import { quoted } from "../../policy/authoring/write.js";
import { readPolicyFile } from "../../policy/load/file.js";
import { loadPolicy } from "../../policy/load/load.js";
import { parsePolicy } from "../../policy/load/parse.js";
import { resolveHome } from "../../store/home.js";
import { isRecord } from "../../verify/arguments.js";
import { printable } from "../../visible.js";
import type { HomeOption } from "../home.js";

const say = (line: string): void => console.log(printable(line));

export function check(file: string, options: HomeOption): void {
  const policy = loadPolicy(file, { home: resolveHome(options.home) });
  const { content, locate } = readPolicyFile(file);
  const tools = Object.entries(parsePolicy(content).tools ?? {});
  const warnings = tools.flatMap(([name, tool]) =>
    lintTool(tool, policy.rule(name, undefined, "module")).map(
      (warning) => `${locate(["tools", name])}: ${name}: ${warning}`,
    ),
  );
  for (const warning of warnings) say(warning);
  const examples = tools.flatMap(([, tool]) => tool.examples ?? []).length;
  say(
    `${file} is valid. Tools: ${tools.length}. Examples passed: ${examples}. Warnings: ${warnings.length}.`,
  );
}

function parseArguments(text: string): object {
  try {
    const args: unknown = JSON.parse(text);
    if (isRecord(args)) return args;
    throw new Error("It is another kind of value.");
  } catch (error) {
    const message = `The arguments must be a JSON object, such as '{"amount": 5}'. ${messageOf(error)}`;
    throw new CallsealError("invalid_json", message);
  }
}

export function explain(tool: string, text: string, options: HomeOption & { policy: string }): void {
  const args = parseArguments(text);
  const policy = loadPolicy(options.policy, { home: resolveHome(options.home) });
  const { verdict, reason, message, args: final, charges = [] } = policy.decide(tool, args);
  say(`${verdict} (${reason})`);
  say(message);
  if (verdict === "deny") return;
  if (final) say(`The tool receives ${quoted(final)}`);
  for (const { amount, label } of charges) say(`It counts ${amount} against ${label}.`);
  const asClosure = policy.decide(tool, args, undefined, "closure");
  if (asClosure.verdict === "deny") say(`As an ordinary function it is denied. ${asClosure.message}`);
}
