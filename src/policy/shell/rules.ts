import { type Decision, decision, denial, strictest } from "../decide/decision.js";
import { type KeyPath, Problem } from "../load/problem.js";
import { type ToolPolicy, VERDICTS, type Verdict } from "../types.js";
import { resembles, startsWith } from "./match.js";
import { quote, type Word } from "./words.js";

interface CommandRule {
  text: string;
  words: string[];
  verdict: Verdict;
}

export function unreadable(what: string): Decision {
  return decision(
    "passkey",
    "command_unreadable",
    `A person must approve this command, because its text does not tell what it does. It ${what}.`,
  );
}

function ruling(verdict: Verdict, cause: string): Decision | undefined {
  if (verdict === "deny") return denial("command_denied", `${cause}, so the command is denied.`);
  if (verdict === "passkey") {
    return decision(verdict, "command_needs_approval", `${cause}, so a person must approve the command.`);
  }
  if (verdict === "confirm")
    return decision(verdict, "confirmation_required", `${cause}, so the user must confirm the command.`);
  if (verdict === "agent")
    return decision(verdict, "signature_required", `${cause}, so the agent signs the command.`);
  return undefined;
}

function checkRule({ text, words, verdict }: CommandRule, rules: CommandRule[], keyPath: KeyPath): void {
  if (words[0] === "" || /[*?"'|;&<>$`]/.test(text)) {
    const advice = 'Write plain leading words, such as "git push". "*" alone stands for unlisted programs.';
    throw new Problem([...keyPath, text], `this rule is not a list of words. ${advice}`);
  }
  const asCommand = words.map((word) => ({ text: word }));
  const stricter = rules.find(
    (other) =>
      VERDICTS.indexOf(other.verdict) > VERDICTS.indexOf(verdict) && startsWith(asCommand, other.words),
  );
  if (!stricter) return;
  const advice = `Remove "${stricter.text}", and let "*" cover its other uses.`;
  throw new Problem(
    [...keyPath, text],
    `this rule has no effect, because the strictest rule wins. ${advice}`,
  );
}

/** Judges one program with its arguments. Undefined means that the rules ask for nothing more. */
export function compileCommandRules(
  commands: ToolPolicy["commands"],
  keyPath: KeyPath,
): (words: readonly Word[]) => Decision | undefined {
  if (!commands) return () => undefined;
  const { "*": unlisted = "passkey", ...listed } = commands;
  const rules = Object.entries(listed).map(([text, verdict]) => ({
    text,
    verdict,
    words: text.trim().split(/\s+/),
  }));
  for (const rule of rules) checkRule(rule, rules, keyPath);

  return (words) => {
    const program = quote(words[0]?.text ?? "");
    let outcome: Decision | undefined;
    for (const { text, verdict, words: ruleWords } of rules) {
      const match = resembles(words, ruleWords);
      if (match === "no") continue;
      const inDoubt = match === "maybe" && (verdict === "passkey" || verdict === "deny");
      const found = inDoubt
        ? unreadable(`gives ${program} a word that may turn out to match the rule "${text}"`)
        : ruling(verdict, `The program ${program} matches the rule "${text}"`);
      outcome = strictest(outcome, found);
    }
    if (rules.some((rule) => startsWith(words, rule.words))) return outcome;
    return strictest(
      outcome,
      ruling(unlisted, `This use of ${program} is not listed and falls under the rule "*"`),
    );
  };
}
