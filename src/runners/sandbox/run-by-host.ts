/** The host runs what these say, unasked. All of `.git`, since its `commondir` file can redirect hooks and config. */
export const RUN_BY_HOST: readonly string[] = [
  ".git",
  ".githooks",
  ".husky",
  ".vscode",
  ".idea",
  ".envrc",
  ".mcp.json",
];
