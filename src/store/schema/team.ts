export const TEAM_TABLES: readonly string[] = [
  "create table settings (name text primary key, value text not null)",
  "create table people (name text primary key, role text not null)",
  `create table passkeys (
    id text primary key, person text not null, public_key text not null, created_at bigint not null,
    removed_at bigint)`,
  "create index passkeys_by_person on passkeys (person)",
  `create table invitations (
    token_hash text primary key, person text not null, role text not null, invited_by text not null,
    expires_at bigint not null)`,
  "create table sessions (token_hash text primary key, passkey text not null, expires_at bigint not null)",
  "create table spent_proofs (nonce text primary key, expires_at bigint not null)",
  `create table api_keys (
    id text primary key, name text not null, key_hash text not null unique, created_at bigint not null,
    revoked_at bigint)`,
  `create table agents (
    id text primary key, public_key text not null, registered_at bigint not null,
    effects bigint not null default 0, delegation text)`,
  "create table policies (id text primary key, name text not null, rules text not null, created_at bigint not null)",
  `create table delegations (
    id text primary key, agent text not null, agent_key text not null, policy text not null,
    request text not null unique, state text not null, issued_at bigint not null, expires_at bigint not null)`,
  "create index delegations_by_agent on delegations (agent, issued_at)",
];

export const INVITATION_COLUMNS: readonly string[] = [
  "alter table invitations add column purpose text",
  "alter table invitations add column replaces text",
  "alter table invitations add column signed_with text",
];

export const GROUP_TABLES: readonly string[] = [
  "create table group_members (person text not null, group_name text not null, primary key (person, group_name))",
];
