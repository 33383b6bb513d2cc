// The program of a warm child. Its first reply says whether the module loaded.
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { StringDecoder } from "node:string_decoder";
import { Worker } from "node:worker_threads";
import { builtFile } from "../../built-file.js";
import { answer, encodeError, loadTool } from "./answer.js";
import { CHANNEL_FD, encodeReply, messageReader } from "./protocol.js";

new Worker(builtFile("runners/process/lifeline.js"));

let read: (chunk: string) => unknown = () => {};
const buffer = Buffer.alloc(65_536);
const decoder = new StringDecoder();
// Reading into one buffer is much quicker than a stream's events.
const onread: OnReadOpts = {
  buffer,
  callback(size) {
    read(decoder.write(buffer.subarray(0, size)));
    return true;
  },
};
const channel = new Socket({ fd: CHANNEL_FD, onread } as SocketConstructorOpts);
// The parent has gone, and the lifeline is about to end this process with its descendants.
channel.on("error", () => {});
try {
  const tool = await loadTool(process.argv[2] as string);
  read = messageReader(async (message) => channel.write(await answer(tool, message)));
  channel.write(encodeReply({ content: "" }));
} catch (error) {
  channel.write(encodeError(error));
}
