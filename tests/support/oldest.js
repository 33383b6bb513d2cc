import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** True under `npm run test:oldest`. Only for what that LangChain itself lacks. */
export const ON_OLDEST =
  `^${require("langchain/package.json").version}` ===
  require("../../package.json").peerDependencies.langchain;

/** The oldest LangGraph saves only one interrupt for a task, and a tool node is one task. */
export const PAUSES_SHOWN_OF_TWO = ON_OLDEST ? 1 : 2;
