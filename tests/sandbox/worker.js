// Runs commands in a worker thread, and prints their output and the main thread's descriptors that its end closed.
import { once } from "node:events";
import { existsSync, openSync } from "node:fs";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { createSandbox } from "callseal/sandbox";

if (isMainThread) {
  const worker = new Worker(new URL(import.meta.url));
  const [outputs] = await once(worker, "message");
  const mine = Array.from({ length: 30 }, () => openSync("/dev/null", "r"));
  worker.postMessage("end");
  await once(worker, "exit");
  console.log(JSON.stringify({ outputs, lost: mine.filter((fd) => !existsSync(`/proc/self/fd/${fd}`)) }));
} else {
  const sandbox = createSandbox();
  const outputs = [];
  for (const stdin of ["a", "b"]) outputs.push((await sandbox.exec("cat /dev/stdin", { stdin })).stdout);
  await sandbox.close();
  parentPort.postMessage(outputs);
  await once(parentPort, "message");
}
