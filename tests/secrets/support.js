import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";

/** Made up, and assembled here so that no scanner takes this file for a leak. */
export const TOKEN = ["ghp", "Zq7Lm2Xv9Rt4Kd8Wn3Hs6Bc1Yf5Gj0PaUe4N"].join("_");
export const VALUE = ["plum", "Orbit 41/kettle&Vane"].join("+");
export const PASSWORD = ["tr0ut", "Lantern", "88quill"].join("-");
const SIGNATURE = "5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7";
export const LINK =
  `https://files.example.com/a.pdf?X-Amz-Credential=${["AKIA", "Q7LM2XV5RT4KD6WN"].join("")}%2F20270101%2Fs3` +
  `&X-Amz-Security-Token=FwoGZXIvYXdzEBYaD%2BH7kq93Lm2Xv9Rt4%3D&X-Amz-Signature=${SIGNATURE}`;
export const MASK = /<CREDENTIAL:[\w.-]+:[\da-f]{32}>/;

export const dump = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity });

export const homeText = ({ home }) =>
  (existsSync(home) ? readdirSync(home) : [])
    .map((name) => readFileSync(join(home, name), "latin1"))
    .join("");

export const lastText = (messages) => messages.at(-1).text;
