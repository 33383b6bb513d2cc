// Loaded into a command by command.js, which reads descriptor 3.
import { writeSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { usage } from "./peak.js";

if (isMainThread) process.on("exit", () => writeSync(3, JSON.stringify(usage())));
