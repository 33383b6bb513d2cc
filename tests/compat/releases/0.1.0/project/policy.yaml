workspaceRoot: .
tools:
  execute: { risk: code_exec, command: command, approval: passkey }
