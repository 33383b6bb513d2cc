// The console's address is `#view/subject?query`, so Back, reload and a copied link all keep the place.
import { useEffect, useState } from "preact/hooks";

export interface Address {
  view: string;
  subject?: string;
  query: Record<string, string>;
}

export type Query = Record<string, string | undefined>;

/** Empty values are left out. */
export function href(view: string, subject?: string, query: Query = {}): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  const path = subject === undefined ? view : `${view}/${encodeURIComponent(subject)}`;
  return pairs.length > 0 ? `#${path}?${new URLSearchParams(pairs)}` : `#${path}`;
}

/** With `replace`, Back skips the address that is left, as suits a filter that is being typed. */
export function go(target: string, { replace = false } = {}): void {
  if (replace) location.replace(target);
  else location.hash = target;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function addressOf(hash: string): Address {
  const [, view = "", subject, query] = /^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s.exec(hash) ?? [];
  return {
    view,
    subject: subject ? decoded(subject) : undefined,
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return addressOf(hash);
}
