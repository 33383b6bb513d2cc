export { Lock } from "../mcp/lock.js";
