// LangChain's packages have an ESM and a CommonJS build, each with classes of its own. callseal loads the
// first, while the objects of a CommonJS application come from the second.
import { createRequire } from "node:module";

type Class = abstract new (...args: never[]) => unknown;

const lookups = new Map<string, () => Record<string, unknown> | undefined>();

function lookupFor(specifier: string): () => Record<string, unknown> | undefined {
  try {
    const require = createRequire(import.meta.url);
    const file = require.resolve(specifier);
    return () => require.cache[file]?.exports;
  } catch {
    // A bundled application has no package to resolve.
    return () => undefined;
  }
}

/** The class that `specifier` exports, and its CommonJS twin if the application has loaded that. */
export function buildsOf<Kind extends Class>(kind: Kind, specifier: string): Kind[] {
  const loaded = lookups.get(specifier) ?? lookupFor(specifier);
  lookups.set(specifier, loaded);
  const twin = loaded()?.[kind.name] as Kind | undefined;
  return twin && twin !== kind ? [kind, twin] : [kind];
}

/** `instanceof`, for either build. */
export function isInstance<Kind extends Class>(
  value: unknown,
  kind: Kind,
  specifier: string,
): value is InstanceType<Kind> {
  return buildsOf(kind, specifier).some((build) => value instanceof build);
}
