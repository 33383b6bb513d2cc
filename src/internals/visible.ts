export { printable, printableJson, printableLines } from "../visible.js";
