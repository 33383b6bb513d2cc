// A thread of the child, so that it notices the parent's death even while the module is in a busy loop.
import { Socket } from "node:net";
import { killTree } from "./kill-tree.js";
import { LIFELINE_FD } from "./protocol.js";

const end = (): void => killTree(process.pid);
new Socket({ fd: LIFELINE_FD }).on("error", end).on("close", end).resume();
