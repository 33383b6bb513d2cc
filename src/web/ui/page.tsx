// What surrounds a page's content, and the pages that are one message.
import { render, type VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { messageOf } from "../../errors.js";
import { Icon } from "./icon.js";
import { Button, type Children, type Statement } from "./parts.js";

export function mount(page: VNode): void {
  const root = document.getElementById("app");
  if (!root) return;
  root.replaceChildren();
  render(page, root);
}

/** When its title changes, focus goes to its outcome, if it has one, and never to a button. */
export function Page({ title, children }: Children & { title: string }): VNode {
  useLayoutEffect(() => {
    document.title = `${title} · callseal`;
    document.querySelector<HTMLElement>(".outcome")?.focus();
  }, [title]);
  return (
    <>
      <header class="brand">
        <Icon name="seal" />
        callseal
        <span>{location.host}</span>
      </header>
      {children}
    </>
  );
}

export function Message({ tone, icon, title, children }: Statement): VNode {
  return (
    <Page title={title}>
      <section class="card message">
        <div class={`emblem tone-${tone}`}>
          <Icon name={icon} />
        </div>
        <h1 class="outcome" tabIndex={-1}>
          {title}
        </h1>
        {children}
      </section>
    </Page>
  );
}

export function Loading(): VNode {
  return (
    <p class="muted loading" role="status">
      Loading…
    </p>
  );
}

export function LoadFailure({ error, retry }: { error: unknown; retry(): void }): VNode {
  return (
    <Message tone="bad" icon="warning" title="This page could not load">
      <p>{messageOf(error)}</p>
      <Button onPress={retry}>Try again</Button>
    </Message>
  );
}

/** The last part of the page's address: a request's id or an invitation's token, still URL-encoded. */
export function pageSubject(): string {
  return location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
}
