// Under npx, callseal is installed apart from the user's packages. This finds one of them from their folder.
import type { InitializeHook, ResolveHook } from "node:module";

let wanted: { name: string; parentURL: string };

export const initialize: InitializeHook<typeof wanted> = (data) => {
  wanted = data;
};

export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, specifier === wanted.name ? { ...context, parentURL: wanted.parentURL } : context);
