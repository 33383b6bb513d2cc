// Tools and runners, for tests and benchmarks. This folder is not published.

export { FolderCheckpoints } from "../cli/agent/checkpoints.js";
export { commandTool } from "../langchain/tool/command-tool.js";
export { callOf } from "../langchain/tool/running.js";
export { Runners } from "../runners/runners.js";
export { default as querySql } from "../tools/files/query-sql.js";
export { fetch, poolFor } from "../tools/web/connections.js";
