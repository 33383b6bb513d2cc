// One call as a row, which opens to its arguments and its steps.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CallLife } from "../../../service/activity/views.js";
import { describeApproval, describeStep } from "../../../service/activity/words.js";
import { StateBadge } from "../../ui/call-state.js";
import { type Children, Fact, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Arguments } from "../../values/arguments.js";
import { href } from "../frame/router.js";
import { threadLink } from "./filter.js";

const PREVIEW_CHARACTERS = 200;

function previewOf({ args }: CallLife): string {
  if (!args) return "";
  const name = (key: string): string => (/^\w+$/.test(key) ? key : JSON.stringify(key));
  const text = Object.entries(args)
    .map(([key, value]) => `${name(key)}: ${JSON.stringify(value)}`)
    .join(", ");
  return text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text;
}

function Details({ call, mayAnswer }: { call: CallLife; mayAnswer: boolean }): VNode {
  const { agent, thread, args, summary, why, code, request, state, steps } = call;
  return (
    <div class="call-details">
      {args ? (
        <div class="arguments">
          <Arguments args={args} />
        </div>
      ) : (
        <p class="muted">The log holds only a hash of the arguments.</p>
      )}
      <dl>
        {summary && (
          <Fact name="Summary">
            <Text value={summary} grouped />
          </Fact>
        )}
        <Fact name="Agent">
          <Text value={agent} />
        </Fact>
        {thread && (
          <Fact name="Thread">
            <a href={threadLink(call)}>
              <Text value={thread} />
            </a>
          </Fact>
        )}
        {why && (
          <Fact name="Asked because">
            <Text value={why} />
          </Fact>
        )}
        {code && (
          <Fact name="Code">
            <code>
              <Text value={code} />
            </code>
          </Fact>
        )}
      </dl>
      <ol class="call-steps" aria-label="Steps">
        {steps.map((step, index) => (
          <li key={index}>
            <time dateTime={new Date(step.at).toISOString()}>
              {new Date(step.at).toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" })}
            </time>{" "}
            <Text value={describeStep(step)} />
          </li>
        ))}
      </ol>
      {mayAnswer && request && state === "waiting" && (
        <a class="button small" href={href("inbox", request)}>
          Open the request
        </a>
      )}
    </div>
  );
}

/** Its details are drawn only while it is open. */
export function OpeningRow({ details, children }: Children & { details(): VNode }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <li class="call">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>{children}</summary>
        {isOpen && details()}
      </details>
    </li>
  );
}

export function CallRow({ call, mayAnswer }: { call: CallLife; mayAnswer: boolean }): VNode {
  const { tool, user, at, state, reason } = call;
  const approval = describeApproval(call);
  return (
    <OpeningRow details={() => <Details call={call} mayAnswer={mayAnswer} />}>
      <span class="call-state">
        <StateBadge state={state} />
      </span>
      <span class="call-what one-line">
        <strong>
          <Text value={tool} />
        </strong>{" "}
        <code>
          <Text value={previewOf(call)} />
        </code>
      </span>
      <Time at={at} />
      <span class="call-why muted dotted">
        {user !== undefined && (
          <span>
            for <Text value={user} />
          </span>
        )}
        <span>
          <Text value={reason} />
        </span>
      </span>
      {approval && (
        <span class="call-who">
          <Text value={approval} />
        </span>
      )}
    </OpeningRow>
  );
}
