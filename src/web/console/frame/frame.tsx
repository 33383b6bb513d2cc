// Signing in, the navigation, and the view that the address names.
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Member } from "../../../service/http/console/shared.js";
import { Icon } from "../../ui/icon.js";
import { LoadFailure, Loading, Message, Page } from "../../ui/page.js";
import { Text } from "../../ui/text.js";
import { get, post, signAndPost } from "../service.js";
import { FirstAgent, FirstApprover } from "../setup/first-step.js";
import { Action } from "./actions.js";
import { SessionEnded, useData } from "./data.js";
import { href, useAddress } from "./router.js";
import type { View } from "./view.js";

const SESSION_POLL_MS = 5000;

interface Session {
  member?: Member;
  shared: boolean;
}

function SignIn({ hasEnded }: { hasEnded: boolean }): VNode {
  return (
    <Message tone={hasEnded ? "caution" : "good"} icon="seal" title="Sign in to the console">
      {hasEnded && <p>Your session has ended. It timed out, you signed out, or your passkey was removed.</p>}
      <Action class="button primary" act={() => signAndPost("sign-in", {})}>
        <Icon name="key" />
        Sign in with passkey
      </Action>
      <p class="hint">No passkey yet? Ask an administrator for an invitation.</p>
    </Message>
  );
}

function SignedIn({ member, views }: { member: Member; views: View[] }): VNode {
  const { view: wanted, subject, query } = useAddress();
  const current = wanted ? views.find(({ id }) => id === wanted) : views[0];
  const isHome = current === views[0] && !subject;
  const title = current?.title ?? "No such page";
  return (
    <Page title={title}>
      <nav aria-label="Console">
        {views.map(({ id, title, Count }) => (
          <a key={id} href={href(id)} aria-current={id === current?.id}>
            {title}
            {Count && <Count member={member} />}
          </a>
        ))}
      </nav>
      <div class="view">
        <h1 class="outcome" tabIndex={-1}>
          {title}
        </h1>
        {isHome && views.some(({ id }) => id === "connect") && <FirstAgent />}
        {isHome && member.isOwner && <FirstApprover />}
        {current ? (
          <current.Content key={current.id} member={member} subject={subject} query={query} />
        ) : (
          <p class="muted">This console has no page at this address for your role.</p>
        )}
      </div>
      <footer class="account">
        <div>
          <strong>
            <Text value={member.name} />
          </strong>
          <div class="muted">{member.role}</div>
        </div>
        {!member.isOwner && <Action act={() => post("sign-out", {})}>Sign out</Action>}
      </footer>
    </Page>
  );
}

export function Console({ views }: { views: View[] }): VNode {
  const session = useData("session", () => get<Session>("session"), SESSION_POLL_MS);
  const wasSignedIn = useRef(false);
  if (!session.value)
    return session.error ? <LoadFailure error={session.error} retry={session.refresh} /> : <Loading />;
  const { member, shared } = session.value;
  if (!member) return <SignIn hasEnded={wasSignedIn.current} />;
  wasSignedIn.current = true;
  const theirs = views.filter(
    ({ roles, sharedOnly }) => roles.includes(member.role) && (shared || !sharedOnly),
  );
  return (
    <SessionEnded.Provider value={session.refresh}>
      <SignedIn key={member.name} member={member} views={theirs} />
    </SessionEnded.Provider>
  );
}
