import { CallsealError, messageOf } from "../../errors.js";
import { lintTool } from "../../policy/authoring/lint.js";
import { quoted } from "../../policy/authoring/write.js";
import type { RuleResult, Seen, User } from "../../policy/index.js";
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

function parseObject(what: string, example: string, text: string): Record<string, unknown> {
  try {
    const args: unknown = JSON.parse(text);
    if (isRecord(args)) return args;
    throw new Error("It is another kind of value.");
  } catch (error) {
    const message = `${what} must be a JSON object, such as '${example}'. ${messageOf(error)}`;
    throw new CallsealError("invalid_json", message);
  }
}

function parseUser(text: string): User {
  const user = text.trimStart().startsWith("{") ? parseObject("--user", '{"id": "ada"}', text) : { id: text };
  if (typeof user.id === "string" && user.id !== "") return user as User;
  throw new CallsealError("invalid_option", '--user needs an "id" that is text.');
}

function parseSeen(text: string): Seen {
  const seen = parseObject("--seen", '{"order": {"A-1": {"total": 5}}}', text);
  const wrong = Object.keys(seen).find((kind) => !isRecord(seen[kind]));
  if (wrong === undefined) return seen as Seen;
  throw new CallsealError("invalid_option", `In --seen, "${wrong}" must be an object of records by key.`);
}

export function explain(
  tool: string,
  text: string,
  options: HomeOption & { policy: string; user?: string; seen?: string },
): void {
  const args = parseObject("The arguments", '{"amount": 5}', text);
  const user = options.user === undefined ? undefined : parseUser(options.user);
  const facts = { user, seen: parseSeen(options.seen ?? "{}") };
  const results: RuleResult[] = [];
  const policy = loadPolicy(options.policy, { home: resolveHome(options.home) });
  const {
    verdict,
    reason,
    message,
    args: final,
    charges = [],
  } = policy.decide(tool, args, undefined, undefined, { ...facts, results });
  say(`${verdict} (${reason})`);
  say(message);
  for (const { rule, requirement, passed, cause } of results)
    say(`${passed ? "passed" : "failed"} ${rule}: ${requirement}${cause ? ` (${cause})` : ""}`);
  if (verdict === "deny") return;
  if (final) say(`The tool receives ${quoted(final)}`);
  for (const { amount, label } of charges) say(`It counts ${amount} against ${label}.`);
  const asClosure = policy.decide(tool, args, undefined, "closure", facts);
  if (asClosure.verdict === "deny") say(`As an ordinary function it is denied. ${asClosure.message}`);
}
