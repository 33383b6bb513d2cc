import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../errors.js";
import type { JsonObject } from "../../../verify/canonical.js";
import { useLive } from "../../ui/live.js";
import { Notice } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { RulesDiff } from "../../values/rules-diff.js";
import { Field } from "../frame/actions.js";
import { post } from "../service.js";

const TYPING_PAUSE_MS = 250;
const EXAMPLE = `{
  "maxAmountPerAction": 500,
  "tools": {
    "transfer": { "amounts": ["total"], "rules": [{ "require": "args.currency == 'EUR'" }] }
  }
}`;

interface Checked {
  rules?: JsonObject;
  problems: string[];
}

async function check(text: string): Promise<Checked> {
  let rules: JsonObject;
  try {
    rules = JSON.parse(text);
  } catch (error) {
    return { problems: [`This is not JSON. ${messageOf(error)}`] };
  }
  // A check changes nothing, so a lost reply leaves no doubt.
  const { problems } = await post<Checked>("policies/check", { rules }).catch((cause) => {
    throw new Error(messageOf(cause), { cause });
  });
  return problems.length > 0 ? { problems } : { rules, problems };
}

export async function checkedRules(text: string): Promise<JsonObject> {
  const { rules, problems } = await check(text);
  if (!rules) throw new Error(problems.join(" "));
  return rules;
}

function Verdict({ text, original }: { text: string; original?: JsonObject }): VNode {
  const typing = new AbortController();
  useEffect(() => () => typing.abort(), [text]);
  const { value, error } = useLive(text, async () => {
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE_MS));
    typing.signal.throwIfAborted();
    return check(text);
  });
  if (error !== undefined) {
    return (
      <Notice tone="caution" icon="warning" title="The rules could not be checked">
        {messageOf(error)}
      </Notice>
    );
  }
  if (!value) return <p class="muted">Checking…</p>;
  const { rules, problems } = value;
  if (!rules) {
    return (
      <Notice tone="bad" icon="cross" title="These rules are not valid">
        <Text value={problems.join("\n")} />
      </Notice>
    );
  }
  return (
    <>
      {Object.keys(rules).length === 0 ? (
        <Notice tone="caution" icon="warning" title="These rules allow everything">
          Only the agent's own policy will bind it.
        </Notice>
      ) : (
        <Notice tone="good" icon="check" title="These rules are valid" />
      )}
      {original && <RulesDiff before={original} after={rules} />}
    </>
  );
}

/** A form's field named `rules`, which the service checks as it is typed. */
export function RulesEditor({ original }: { original?: JsonObject }): VNode {
  const [text, setText] = useState(original ? JSON.stringify(original, null, 2) : "");
  return (
    <>
      <Field label="Rules, as JSON">
        <textarea
          name="rules"
          rows={Math.min(24, Math.max(7, text.split("\n").length))}
          required
          spellcheck={false}
          placeholder={EXAMPLE}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </Field>
      <div class="rules-check" role="status">
        {text.trim() && <Verdict text={text} original={original} />}
      </div>
    </>
  );
}
