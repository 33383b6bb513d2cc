// The rest of /etc can hold passwords and tokens, which root reads even without capabilities.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../paths.js";

const SETTINGS =
  `alternatives fonts group ld.so.cache localtime mime.types os-release passwd protocols services timezone
  crypto-policies pki/ca-trust pki/java pki/tls/certs ssl/cert.pem ssl/certs ssl/openssl.cnf
  maven/logging maven/m2.conf`.split(/\s+/);
const OF_LANGUAGES =
  /^(java|perl|php|python|pypy|ruby|lua|mono|dotnet|erlang|ocaml|julia|octave|texmf|R)(\d|-|$)/;
/** Inside a language's folder: JMX's passwords, CPAN's and RubyGems' sign-ins, and R's repositories. */
const PRIVATE = /management|password|credential|secret|^CPAN$|gemrc|Renviron\.site|Rprofile\.site/i;
const MAX_DEPTH = 4;

/** A folder whole if all of it is public, else its public parts. */
function publicParts(path: string, depth: number): string[] {
  const entry = entryAt(path);
  if (!entry || (entry.mode & 0o004) === 0) return [];
  if (!entry.isDirectory()) return [path];
  if (depth === MAX_DEPTH) return [];
  const names = readdirSync(path);
  const parts = names.flatMap((name) => (PRIVATE.test(name) ? [] : publicParts(join(path, name), depth + 1)));
  const isWhole =
    parts.length === names.length && parts.every((part, at) => part === join(path, names[at] ?? ""));
  if (isWhole) return [path];
  // A link cannot be shown alone without showing what it leads to.
  return parts.filter((part) => !entryAt(part)?.isSymbolicLink());
}

export function systemSettings(): string[] {
  const languages = readdirSync("/etc").filter((name) => OF_LANGUAGES.test(name));
  return [
    ...SETTINGS.map((name) => join("/etc", name)),
    ...languages.flatMap((name) => publicParts(join("/etc", name), 0)),
  ];
}
