/** The longest names of a call that a shared service takes. */
export const MAX_NAME_LENGTHS = { thread: 4096, task: 256, tool: 256 } as const;
