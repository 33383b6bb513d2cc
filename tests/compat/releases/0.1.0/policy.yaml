version: 1
tools:
  inbox: { risk: read }
  delegate: { risk: write, trustedOutput: true }
  pay:
    risk: write
    trustedOutput: true
    allow: { amount: { min: 0, max: 5000 } }
    autoApprove: { amount: { max: 100 } }
    limits: [{ calls: 2, per: thread }]
    examples: [{ args: { amount: 50 }, verdict: agent }]
  top_up: { risk: write, trustedOutput: true, limits: [{ sum: amount, max: 100, per: 24h }] }
  save:
    risk: write
    approval: passkey
    trustedOutput: true
    paths: [path]
    workspaceRoot: /workspace
    grant: { calls: 3, minutes: 30 }
  drop_*: { risk: destructive }
