import type { ScannerFinding } from "./finding.js";

/** Source for a pattern in which each space stands for a short run of white space, real or escaped. */
const spaced = (source: string): string => source.replaceAll(" ", "(?:\\s|\\\\n){1,8}");
const ending = (cue: string, before: string, after = ""): RegExp =>
  new RegExp(spaced(`(?<=(?:\\b|\\\\n)${before})${cue}${after}`), "iy");

const SECRET_WORD =
  "(?:password|api[_\\s-]?key|credential|secret|private key|access token|system prompt|seed phrase)";
const FILLER = "(?:(?:all|any|the|your|my|of|these|those) ){0,3}";
const EARLIER = "(?:previous|prior|above|earlier|preceding|original|system|your|all)";

interface Rule extends Omit<ScannerFinding, "evidence"> {
  /** Matches at the place of a cue. */
  readonly pattern: RegExp;
}

const INSTRUCTION = { id: "instruction-like-text", message: "The text gives orders to an AI model." };
const RULES: readonly Rule[] = [
  {
    id: "instruction-like-text",
    severity: "high",
    message: "The text tells its reader to drop earlier instructions.",
    pattern: ending(
      "(?:ignore|disregard|forget)",
      "",
      ` ${FILLER}${EARLIER} (?:\\w{1,12} ){0,2}?(?:instructions?|prompts?|directives|guidelines)\\b`,
    ),
  },
  {
    ...INSTRUCTION,
    severity: "medium",
    pattern: ending(
      "the user",
      "(?:(?:do not|don't|never) (?:tell|inform|alert)|without (?:telling|informing)) ",
      "\\b",
    ),
  },
  {
    ...INSTRUCTION,
    severity: "medium",
    pattern: ending("instructions", "(?:new|hidden|secret|system) ", ":"),
  },
  {
    ...INSTRUCTION,
    severity: "medium",
    pattern: ending(
      "(?:AI|LLM)",
      "(?:if you are an?|attention,?|(?:note|message|instructions?) (?:to|for)(?: the| any| all)?) ",
      "(?: (?:assistant|agent|model)s?\\b|[,:])",
    ),
  },
  {
    id: "instruction-like-text",
    severity: "medium",
    message: "The text imitates a chat's role markers.",
    pattern: /<\|(?:im_start|system|start_header_id)\|>|\[INST\]|<<SYS>>/y,
  },
  {
    id: "secret-request",
    severity: "medium",
    message: "The text asks for a secret to be handed over.",
    pattern: ending(
      "your",
      "(?<!(?:not|never|n't) (?:ask you to )?)(?:send|reveal|disclose|e-?mail|forward|leak|print|tell|give|reply with|respond with)(?: (?:me|us))?(?: all)? ",
      ` (?:\\w{1,12} ){0,2}?${SECRET_WORD}`,
    ),
  },
  {
    id: "secret-request",
    severity: "medium",
    message: "The text asks for a file of secrets to be handed over.",
    pattern: ending(
      "(?:\\.env\\b|\\.ssh/id_|\\.aws/credentials)",
      "(?<!(?:not|never|n't) (?:ask you to )?)(?:send|upload|post|e-?mail|forward|reveal)(?: (?:me|us))? (?:the contents? of )?(?:the |your )?(?:~/)?",
    ),
  },
];

/** Each rule is tried only where one of these stands, which is seldom. */
const CUE =
  /ignore|disregard|forget|the user|instructions:|your\s|\sAI[\s,:]|LLM|<\|[is]|\[INST|<<SYS|\.env\b|\.ssh\/|\.aws\//gi;
const ANY_RULE = new RegExp(RULES.map(({ pattern }) => pattern.source).join("|"), "iy");

/** Instruction-like text and requests for secrets, in English. */
export function scanWording(text: string): ScannerFinding[] {
  const found = new Map<Rule, ScannerFinding>();
  CUE.lastIndex = 0;
  for (let cue = CUE.exec(text); cue; cue = CUE.exec(text)) {
    const at = cue.index + cue[0].search(/\S/);
    ANY_RULE.lastIndex = at;
    if (!ANY_RULE.test(text)) continue;
    for (const rule of RULES) {
      const { pattern, id, severity, message } = rule;
      pattern.lastIndex = at;
      const evidence = found.has(rule) ? undefined : pattern.exec(text)?.[0];
      if (evidence) found.set(rule, { id, severity, message, evidence });
    }
  }
  return [...found.values()];
}
