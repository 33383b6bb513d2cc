import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { messageOf } from "../../errors.js";
import type { RequestView } from "../../service/approvals/views.js";
import { api, isNotFound } from "../api.js";
import { Icon } from "../ui/icon.js";
import { useLive } from "../ui/live.js";
import { Loading } from "../ui/page.js";
import { type Children, Notice } from "../ui/parts.js";
import { PATIENCE_MS, requestPath, useAnswering, type ViewedRequest } from "./answer.js";
import { RequestCard } from "./card.js";
import { Decision } from "./decision.js";
import { GrantSection } from "./grant.js";
import { isUnsettled, Outcome, outcomeOf, ServeAgain } from "./outcome.js";
import { OwnAnswer } from "./own-answer.js";

/** Quick enough to see an outcome before a script that serves the page ends. */
const POLL_MS = 500;
/** A grant is still used after its first call, and a late record may still arrive. */
const SETTLED_POLL_MS = 2000;

interface Props extends Children {
  id: string;
  /** Called with the first reply, and whenever the state or the signers change. */
  onChange?(request: RequestView): void;
  onTitle?(title: string): void;
}

/** A request, kept up to date, with the means to answer it. `children` follow the outcome, or one's own signature. */
export function LiveRequest(props: Props): VNode {
  // Nothing that was typed or answered for one request carries over to the next.
  return <OneRequest key={props.id} {...props} />;
}

function OneRequest({ id, onChange, onTitle, children }: Props): VNode {
  const everyMs = useRef(POLL_MS);
  const live = useLive(
    id,
    () => api<ViewedRequest>(requestPath(id), undefined, PATIENCE_MS),
    everyMs.current,
  );
  const answering = useAnswering(id, live);
  const { value: request, error } = live;
  const isOffline = error !== undefined;
  const isWaiting = request?.state === "waiting";
  everyMs.current = request && isUnsettled(request) ? POLL_MS : SETTLED_POLL_MS;

  const title = request && (isOffline && isUnsettled(request) ? "Cannot tell" : outcomeOf(request).title);
  useEffect(() => void (title && onTitle?.(title)), [title]);
  useEffect(() => request && onChange?.(request), [request?.state, request?.signedBy.length]);
  // The buttons have gone, and the keyboard's place with them.
  useLayoutEffect(() => document.querySelector<HTMLElement>(".request .outcome")?.focus(), [isWaiting]);

  if (!request) return isOffline ? <Unavailable error={error} /> : <Loading />;
  const ownAnswer = <OwnAnswer answer={answering.answer} request={request} isOffline={isOffline} />;
  const isAboutGrant = answering.answer?.kind === "revoke";
  return (
    <RequestCard
      request={request}
      isOffline={isOffline}
      top={
        <>
          <Outcome request={request} lastHeard={isOffline ? live.at : undefined} />
          <div role="alert">{!isWaiting && !isAboutGrant && ownAnswer}</div>
          {!isWaiting && children}
        </>
      }
    >
      <GrantSection request={request} answering={answering} isOffline={isOffline}>
        {isAboutGrant && ownAnswer}
      </GrantSection>
      {isWaiting && (
        <Decision request={request} answering={answering} ownAnswer={ownAnswer} isOffline={isOffline}>
          {children}
        </Decision>
      )}
    </RequestCard>
  );
}

function Unavailable({ error }: { error: unknown }): VNode {
  if (!isNotFound(error)) {
    return (
      <section class="card outcome" role="status">
        <Notice tone="caution" icon="warning" title="Cannot tell">
          {messageOf(error)} This page keeps trying. <ServeAgain />
        </Notice>
      </section>
    );
  }
  return (
    <section class="card message">
      <div class="emblem tone-neutral">
        <Icon name="cross" />
      </div>
      <h1 class="outcome">Request not found</h1>
      <p>No request has this address. Check that the whole link was copied. Old requests are not kept.</p>
    </section>
  );
}
