// The program of a warm child. Its first reply says whether the module loaded.
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { builtFile } from "../../built-file.js";
import { answer, encodeError, encodeReply, loadTool } from "./answer.js";
import { CHANNEL_FD, lineReader } from "./protocol.js";

new Worker(builtFile("runners/process/lifeline.js"));

const channel = new Socket({ fd: CHANNEL_FD }).setEncoding("utf8");
// The parent has gone, and the lifeline is about to end this process with its descendants.
channel.on("error", () => {});
try {
  const tool = await loadTool(process.argv[2] as string);
  channel.on(
    "data",
    lineReader(async (line) => channel.write(await answer(tool, line))),
  );
  channel.write(encodeReply({ content: "" }));
} catch (error) {
  channel.write(encodeError(error));
}
