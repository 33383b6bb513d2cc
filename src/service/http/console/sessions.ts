import { randomBytes } from "node:crypto";
import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { sha256 } from "#crypto";
import { first, run, type SqlTask } from "../../../store/sql.js";
import { STORE_OWNER } from "../../team/names.js";
import type { PageSite } from "../site.js";
import { type CheckedProof, spendProof } from "./proofs.js";
import type { Member } from "./shared.js";

const SESSION_SECONDS = 8 * 3600;

function cookieOf({ url }: PageSite): { name: string; path: string; secure: boolean } {
  const { protocol, pathname: path } = new URL(url);
  const secure = protocol === "https:";
  // With this prefix, a neighbouring subdomain cannot plant a session of its own.
  return { name: secure && path === "/" ? "__Host-callseal" : "callseal", path, secure };
}

function writeCookie(context: Context, site: PageSite, token: string, maxAge: number): void {
  const { name, ...scope } = cookieOf(site);
  setCookie(context, name, token, { ...scope, maxAge, httpOnly: true, sameSite: "Strict" });
}

function tokenHash(context: Context, site: PageSite): string {
  return sha256(getCookie(context, cookieOf(site).name) ?? "");
}

/** Looked up on every request, so that a removal or a new role holds at once. */
export function* memberOf(context: Context, site: PageSite): SqlTask<Member | undefined> {
  if (site.isOwners) return { name: STORE_OWNER, role: "administrator", isOwner: true };
  return yield* first<Member>`select people.name, people.role from sessions
    join passkeys on passkeys.id = sessions.passkey and passkeys.removed_at is null
    join people on people.name = passkeys.person and people.role <> 'user'
    where token_hash = ${tokenHash(context, site)} and expires_at > ${Date.now()}`;
}

export async function startSession(context: Context, site: PageSite, proof: CheckedProof): Promise<void> {
  const token = randomBytes(32).toString("base64url");
  await site.core.journal.commit(function* (log) {
    yield* spendProof(proof, log);
    yield* run`delete from sessions where expires_at <= ${Date.now()}`;
    yield* run`insert into sessions (token_hash, passkey, expires_at)
      values (${sha256(token)}, ${proof.approval.assertion.id}, ${Date.now() + SESSION_SECONDS * 1000})`;
  });
  writeCookie(context, site, token, SESSION_SECONDS);
}

export async function endSession(context: Context, site: PageSite, { name }: Member): Promise<void> {
  await site.core.journal.commit(function* (log) {
    yield* run`delete from sessions where token_hash = ${tokenHash(context, site)}`;
    log({ kind: "administered", action: "console.sign_out", subject: name, by: name });
  });
  writeCookie(context, site, "", 0);
}
