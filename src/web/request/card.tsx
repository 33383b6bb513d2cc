import type { ComponentChildren, VNode } from "preact";
import type { RequestView } from "../../service/approvals/views.js";
import { describeNeeded, takesAnyOne } from "../../verify/grant.js";
import { HIDDEN_VALUE } from "../../verify/intent.js";
import { Countdown } from "../ui/countdown.js";
import { Icon } from "../ui/icon.js";
import { type Children, Fact, Notice, Time } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Arguments } from "../values/arguments.js";
import { Cautions } from "../values/cautions.js";
import { FileChanges } from "../values/file-changes.js";
import { RulesDiff } from "../values/rules-diff.js";
import { Evidence } from "./evidence.js";
import { isDelegation } from "./outcome.js";

interface Props extends Children {
  request: RequestView;
  isOffline: boolean;
  top: ComponentChildren;
}

/** One request, with all that a signature on it covers. `children` hold its controls. */
export function RequestCard({ request, isOffline, top, children }: Props): VNode {
  const { tool, args, agent, user, thread, expiresAt, ...alsoSigned } = request.intent;
  const grantEnds = request.grant?.expiresAt ?? expiresAt;
  const deadline = Date.parse(grantEnds) < Date.parse(expiresAt) ? grantEnds : expiresAt;
  const isOpen = request.state === "waiting" || request.state === "approved";
  return (
    <article class="card request">
      {top}
      <Heading request={request} />
      <Evidence request={request} />
      <FileChanges request={request} />
      {isDelegation(request) && args.replacesRules && (
        <RulesDiff before={args.replacesRules} after={args.rules ?? {}} />
      )}
      <section class="arguments" aria-label="Arguments">
        <h2>Exact arguments</h2>
        {Object.keys(args).length > 0 ? (
          <Arguments args={args} whole={isDelegation(request)} />
        ) : (
          <p class="muted">This call has no arguments.</p>
        )}
      </section>
      <dl class="facts">
        <Fact name="Agent">
          <Text value={agent} />
        </Fact>
        <Fact name="Thread">
          <Text value={thread} />
        </Fact>
        {isOpen && (
          <Fact name={isOffline ? "Deadline" : "Expires"}>
            {!isOffline && <Countdown until={deadline} />} <Time at={deadline} />
          </Fact>
        )}
        <Signers request={request} isOffline={isOffline} />
      </dl>
      <Cautions />
      {JSON.stringify(args).search(HIDDEN_VALUE) >= 0 && (
        <Notice tone="caution" icon="warning" title="What looks like a secret is not shown">
          Each [hidden:…] stands for one exact value, which the tool gets and an approval covers. Reject the
          call if it uses one as anything but a key or a password.
        </Notice>
      )}
      {children}
      <details>
        <summary>What else the signature covers</summary>
        <Arguments args={{ ...alsoSigned, expiresAt }} />
      </details>
    </article>
  );
}

function Heading({ request }: { request: RequestView }): VNode {
  const { tool, user } = request.intent;
  const isWaiting = request.state === "waiting";
  const asks = isWaiting ? "asks" : "asked";
  return (
    <header>
      <h1 class="summary">
        <Text value={request.summary ?? (isDelegation(request) ? tool : `Run ${tool}`)} grouped />
      </h1>
      {user !== undefined && (
        <p class="for-user">
          For{" "}
          <strong>
            <Text value={user} />
          </strong>
        </p>
      )}
      <p class="muted">
        {isDelegation(request) ? `An administrator ${asks} to ` : `An agent ${asks} to run `}
        <span class="tool">
          <Text value={tool} />
        </span>
      </p>
      <div class={`why tone-${isWaiting ? "caution" : "neutral"}`}>
        <Icon name="person" />
        <div>
          <h2>Why a person {isWaiting ? "is" : "was"} needed</h2>
          <Text value={request.why} />
        </div>
      </div>
    </header>
  );
}

function Signers({ request, isOffline }: Pick<Props, "request" | "isOffline">): VNode {
  const { terms, signedBy, signatories, state } = request;
  const anyOne = terms.administratorsOnly ? "any administrator" : "any approver";
  return (
    <>
      {signedBy.length > 0 && (
        <Fact name="Signed">
          <Text value={signedBy.join(", ")} />{" "}
          {terms.quorum > 1 && !terms.also && (
            <strong>
              {signedBy.length} of {terms.quorum}
            </strong>
          )}
        </Fact>
      )}
      {state === "waiting" && !isOffline && terms.needs !== "confirm" && (
        <Fact name="Awaited">
          <Text value={takesAnyOne(terms) ? anyOne : describeNeeded(signatories, terms)} />
        </Fact>
      )}
    </>
  );
}
