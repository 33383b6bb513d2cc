// One call as a row, which opens to its arguments and its steps.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CallLife, CallStep } from "../../../service/activity/views.js";
import { StateBadge } from "../../ui/call-state.js";
import { Fact, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Arguments } from "../../values/arguments.js";
import { href } from "../frame/router.js";
import { threadLink } from "./filter.js";

const PREVIEW_CHARACTERS = 200;

const STEPS: Record<CallStep["what"], string> = {
  asked: "Asked for approval",
  signed: "Signed with a passkey",
  confirmed: "Confirmed in the application",
  granted: "Grant signed",
  revoked: "Grant revoked",
  approved: "Approved",
  running: "Started",
  paused: "Paused",
  ran: "Ran",
  failed: "Failed",
  refused: "Refused",
  rejected: "Rejected",
  withdrawn: "Withdrawn",
  expired: "Expired",
  edited: "Edited",
  unknown: "No record of how it ended",
};

function previewOf({ args }: CallLife): string {
  if (!args) return "";
  const name = (key: string): string => (/^\w+$/.test(key) ? key : JSON.stringify(key));
  const text = Object.entries(args)
    .map(([key, value]) => `${name(key)}: ${JSON.stringify(value)}`)
    .join(", ");
  return text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text;
}

/** A confirmation is never worded as a signature, nor one signature of several as an approval. */
function approvalOf({ authority, approvedBy }: CallLife): string | undefined {
  const names = approvedBy.join(", ");
  if (authority === "confirm") return "confirmed by its user";
  if (!names) return undefined;
  if (authority === "grant") return `under a grant signed by ${names}`;
  return `${authority === "passkey" ? "approved" : "signed"} by ${names}`;
}

function Details({ call, mayAnswer }: { call: CallLife; mayAnswer: boolean }): VNode {
  const { agent, thread, args, why, code, request, state, steps } = call;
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
        {steps.map(({ at, what, by }, index) => (
          <li key={index}>
            <time dateTime={new Date(at).toISOString()}>
              {new Date(at).toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" })}
            </time>{" "}
            {STEPS[what]}
            {by && (
              <>
                {" "}
                by{" "}
                <strong>
                  <Text value={by} />
                </strong>
              </>
            )}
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

export function CallRow({ call, mayAnswer }: { call: CallLife; mayAnswer: boolean }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { tool, user, summary, at, state, reason } = call;
  const approval = approvalOf(call);
  return (
    <li class="call">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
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
            {summary && (
              <span>
                <Text value={summary} />
              </span>
            )}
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
        </summary>
        {isOpen && <Details call={call} mayAnswer={mayAnswer} />}
      </details>
    </li>
  );
}
