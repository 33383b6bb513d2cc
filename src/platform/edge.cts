// What an edge runtime gets in place of an entry point. As CommonJS it satisfies any named import.
throw new Error(
  'callseal needs Node.js, and cannot run in an edge runtime. In Next.js, remove `runtime = "edge"` from this route. Only callseal/verify runs anywhere.',
);
