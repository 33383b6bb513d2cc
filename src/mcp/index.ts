export { listMcpTools } from "./list.js";
