// The controls of a request that is waiting. Each signature is on a challenge computed here, from what is shown.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { RequestView } from "../../service/approvals/views.js";
import { challengeOfGrant, type GrantBounds, grantFor, stillNeeded } from "../../verify/grant.js";
import { challengeOf, editedIntent, hasKnownVersion } from "../../verify/intent.js";
import { lastPasskey, signWithPasskey } from "../passkey.js";
import { Icon } from "../ui/icon.js";
import { Button, type Children, Command, Notice } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import type { Answering, Prepared, ViewedRequest } from "./answer.js";
import { type Drafts, EditForm, editedValues } from "./edit-form.js";
import { GrantForm, shownGrant } from "./grant.js";

interface Props extends Children {
  request: ViewedRequest;
  answering: Answering;
  ownAnswer: ComponentChildren;
  isOffline: boolean;
}

export function Decision({
  request,
  answering: { answer, send, refuse },
  ownAnswer,
  isOffline,
  children,
}: Props): VNode {
  const { intent, terms, signedBy } = request;
  const [reason, setReason] = useState("");
  const [drafts, setDrafts] = useState<Drafts>(new Map());
  const [isPrompting, setPrompting] = useState(false);
  /** How many had signed when someone said that they hold another passkey. */
  const [switchedAt, setSwitchedAt] = useState<number>();

  const challenge = useMemo(() => challengeOf(intent), [JSON.stringify(intent)]);
  const begun = shownGrant(request);
  const question = begun ? challengeOfGrant(begun) : challenge;
  const [firstQuestion] = useState(question);
  const [readQuestion, setReadQuestion] = useState(question);
  const isUnread = question !== readQuestion;
  // An open prompt closes when the question changes, or the request is settled.
  const prompt = useMemo(() => new AbortController(), [question]);
  useEffect(() => () => prompt.abort(), [prompt]);

  async function sign(what: string, bodyWith: (assertion: object) => object): Promise<Prepared> {
    setPrompting(true);
    const assertion = await signWithPasskey(what, request.credentialIds, prompt.signal).finally(() =>
      setPrompting(false),
    );
    return { body: bodyWith(assertion), passkey: assertion.id };
  }

  // One button, so that nobody can type a new amount and then sign the old one.
  function approve(): Promise<void> {
    if (drafts.size === 0) return send("approve", () => sign(question, (assertion) => assertion));
    return send("edit", () => {
      const set = editedValues(intent.args, drafts);
      return sign(challengeOf(editedIntent(intent, set)), (assertion) => ({ set, assertion }));
    });
  }

  function grant(chosen: () => GrantBounds): Promise<void> {
    return send("grant", () => {
      if (drafts.size > 0)
        throw new Error("A grant covers the call as it was asked. Undo your edit, or approve it.");
      const bounds = chosen();
      return sign(challengeOfGrant(grantFor(intent, terms, bounds)), (assertion) => ({ bounds, assertion }));
    });
  }

  const obstacle = obstacleFor(request, challenge);
  const bystander = !obstacle && switchedAt !== signedBy.length && bystanderNotice(request);
  const maySign = !obstacle && !bystander;
  const isSending = answer?.fate === "sending";
  const asAsked = begun ? "Sign grant with passkey" : "Approve with passkey";
  return (
    <section class="decision" aria-label="Decision">
      {obstacle || bystander}
      {!maySign && children}
      {terms.editable && (maySign || drafts.size > 0) && (
        <EditForm args={intent.args} editable={terms.editable} drafts={drafts} onChange={setDrafts} />
      )}
      <div role="alert">
        {maySign && (isUnread || question !== firstQuestion) && (
          <ChangedQuestion
            request={request}
            isRead={!isUnread}
            onRead={(isRead) => setReadQuestion(isRead ? question : "")}
          />
        )}
        {ownAnswer}
      </div>
      <div class="buttons">
        <Button held={isSending && answer.kind === "reject"} onPress={() => refuse("reject", reason)}>
          Reject
        </Button>
        {maySign && (
          <Button class="button primary" held={isSending || isUnread || isOffline} onPress={approve}>
            <Icon name="key" />
            {drafts.size > 0 ? "Approve edited call with passkey" : asAsked}
          </Button>
        )}
        {bystander && <Button onPress={() => setSwitchedAt(signedBy.length)}>Use another passkey</Button>}
      </div>
      <p class="hint" role="status">
        {isPrompting && "Waiting for your passkey…"}
      </p>
      <div class="answer-fields">
        <label>
          If you reject, tell the agent why (optional)
          <input type="text" maxLength={2000} onInput={(event) => setReason(event.currentTarget.value)} />
        </label>
      </div>
      {maySign && terms.grant && signedBy.length === 0 && (
        <GrantForm
          tool={intent.tool}
          user={intent.user}
          offer={terms.grant}
          held={isSending || isOffline}
          onSign={grant}
        />
      )}
    </section>
  );
}

interface ChangeProps {
  request: RequestView;
  isRead: boolean;
  onRead(isRead: boolean): void;
}

/** A box to tick, away from the button, so that pressing twice signs nothing. */
function ChangedQuestion({ request: { grant, signedBy }, isRead, onRead }: ChangeProps): VNode {
  return (
    <Notice tone="caution" icon="warning" title="The question has changed">
      {grant ? (
        <>
          <Text value={signedBy.join(", ")} /> signed a grant in place of this one call. Your signature would
          now allow every call that the grant above covers.
        </>
      ) : (
        "The grant is no longer proposed. Your signature would now allow this one call."
      )}
      <label class="acknowledge">
        <input type="checkbox" checked={isRead} onChange={(event) => onRead(event.currentTarget.checked)} />I
        have read the {grant ? "grant" : "call"}
      </label>
    </Notice>
  );
}

/** Why nobody can sign this request here, if so. */
function obstacleFor(request: RequestView, ownChallenge: string): VNode | undefined {
  const { intent, challenge, terms, credentialIds, signedBy, signatories } = request;
  if (!hasKnownVersion(intent) || ownChallenge !== challenge) {
    return (
      <Notice tone="bad" icon="warning" title="This request cannot be approved">
        What the service wants signed does not match what is shown here. Reject it, and tell whoever runs the
        agent.
      </Notice>
    );
  }
  if (terms.needs === "confirm") {
    return (
      <Notice tone="neutral" icon="person" title="Waiting for its user">
        They confirm it in the application.
      </Notice>
    );
  }
  if (credentialIds.length > 0) return undefined;
  const missing = [
    ...new Set(stillNeeded(signatories, terms).flatMap(({ approvers = [] }) => approvers)),
  ].join(", ");
  if (missing || signedBy.length > 0) {
    return (
      <Notice tone="caution" icon="key" title="Someone has to enrol a passkey">
        <Text
          value={missing ? `No passkey is enrolled for ${missing}.` : "Everyone who is enrolled has signed."}
        />
      </Notice>
    );
  }
  return (
    <Notice tone="caution" icon="key" title="Nobody has enrolled a passkey yet">
      Run <Command>npx callseal enroll</Command> where the agent runs. This page then offers Approve.
    </Notice>
  );
}

/** Why the person at this browser cannot sign, if it knows who that is. */
function bystanderNotice({
  credentialIds,
  signedWith,
  signedBy,
  viewer,
  viewerMaySign,
}: ViewedRequest): VNode | undefined {
  const passkey = lastPasskey();
  if (viewerMaySign ?? (passkey === undefined || credentialIds.includes(passkey))) return undefined;
  const name = viewerMaySign === undefined ? undefined : viewer.member?.name;
  return (name ? signedBy.includes(name) : signedWith.includes(passkey ?? "")) ? (
    <Notice tone="good" icon="check" title="You have signed">
      Your signature alone is not enough. The outcome appears at the top of this page.
    </Notice>
  ) : (
    <Notice tone="neutral" icon="person" title="This is for someone else to sign">
      {name ? (
        <Text value={`You are signed in as ${name}, who`} />
      ) : (
        "The passkey that was last used in this browser"
      )}{" "}
      cannot sign this request.
    </Notice>
  );
}
