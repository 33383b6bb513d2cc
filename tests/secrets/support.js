import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";

/** Made up, and assembled here so that no scanner takes this file for a leak. */
export const TOKEN = ["ghp", "Zq7Lm2Xv9Rt4Kd8Wn3Hs6Bc1Yf5Gj0PaUe4N"].join("_");
export const VALUE = ["plum", "Orbit 41/kettle&Vane"].join("+");
export const PASSWORD = ["tr0ut", "Lantern", "88quill"].join("-");
export const MASK = /<CREDENTIAL:[\w.-]+:[\da-f]{32}>/;

export const dump = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity });

export const homeText = ({ home }) =>
  (existsSync(home) ? readdirSync(home) : [])
    .map((name) => readFileSync(join(home, name), "latin1"))
    .join("");

export const lastText = (messages) => messages.at(-1).text;
