// The program that answers one call inside a jail.
import { writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { answer, encodeError, loadTool } from "./answer.js";
import { CHANNEL_FD } from "./protocol.js";

const request = await text(process.stdin);
const reply = await loadTool(process.argv[2] as string).then((tool) => answer(tool, request), encodeError);
writeFileSync(CHANNEL_FD, reply);
// A timer or socket that the module left open must not hold up its reply.
process.exit(0);
