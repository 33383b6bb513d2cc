// Audit entries with only the fields that a life is folded from.
const about = ({ agent, thread, task }, at) => ({ at, agent, thread, request: `request ${task}` });

export const ended = (call, at, outcome, more) => ({
  kind: "call",
  at,
  ...call,
  outcome,
  reason: "allowed",
  ...(outcome !== "refused" && outcome !== "replayed" && { runner: "in-process" }),
  ...more,
});

export const asked = (call, at) => ({
  kind: "requested",
  ...about(call, at),
  why: "It is destructive.",
  intent: { ...call, args: { amount: 1 }, expiresAt: new Date(at + 60_000).toISOString() },
});

export const signed = (call, at, person) => ({
  kind: "approved",
  ...about(call, at),
  approval: { person },
  complete: true,
});

export const claimed = (call, at, people) => ({
  kind: "authorized",
  ...about(call, at),
  deadline: at + 1000,
  receipt: {
    intent: { ...call, args: { amount: 1 } },
    challenge: call.task,
    approvals: people.map((person) => ({ person })),
  },
});
