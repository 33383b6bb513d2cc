import type { NextConfig } from "next";

// callseal needs no setting here.
export default {
  // This folder is the whole project, although the clone around it has a lock file too.
  outputFileTracingRoot: import.meta.dirname,
  // Ask no registry about upgrades, and write no AGENTS.md.
  experimental: { agentUpgrade: false },
  agentRules: false,
  // No other site may frame the Confirm button.
  headers: () => [{ source: "/", headers: [{ key: "X-Frame-Options", value: "DENY" }] }],
} satisfies NextConfig;
