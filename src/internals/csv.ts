export { readCsv } from "../tools/files/csv.js";
