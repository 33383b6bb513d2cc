import { randomBytes } from "node:crypto";
import { text } from "node:stream/consumers";
import { CallsealError, messageOf } from "../../errors.js";
import { contains, realLocation } from "../../policy/decide/paths.js";
import { type Seal, sealFor } from "../../seal.js";
import { createSecuredAgent } from "../../secured-agent.js";
import { resolveHome } from "../../store/home.js";
import { builtinTools } from "../../tools/index.js";
import { CallView } from "./calls.js";
import { FolderCheckpoints } from "./checkpoints.js";
import { Conversation } from "./conversation.js";
import { Keyboard } from "./keyboard.js";
import { chooseModel } from "./model.js";
import { projectOf } from "./project.js";
import { describeCost, Screen } from "./screen.js";

export interface AgentOptions {
  model?: string;
  message?: string;
  thread?: string;
  policy?: string;
}

interface Chat {
  conversation: Conversation;
  screen: Screen;
  seal: Seal;
  thread: string;
}

const SYSTEM_PROMPT = `You are a coding agent in the user's project folder. Give paths relative to it.
Read a file before you edit it, keep changes small, and run the project's tests to check them.
Commands run in a sandbox with no network, where .git is read-only, and node_modules may be.
A policy judges each call. If one is refused, do not work around it: tell the user.
Your replies are shown in a terminal, so keep them short and plain.`;

/** These reach nothing until a policy lists hosts for them. */
const WEB_TOOLS = ["fetch_url", "download"];

/** The current folder, unless working there would put callseal's keys among the agent's files. */
function workingFolder(home: string): string {
  const folder = realLocation(process.cwd());
  const keys = realLocation(home);
  if (!contains(folder, keys) && !contains(keys, folder)) return folder;
  throw new CallsealError(
    "path_refused",
    `The agent can change everything in ${folder}, and callseal keeps its keys and audit log in ${home}. ` +
      "Run it in a project's folder, or set CALLSEAL_HOME to a folder elsewhere.",
  );
}

/** Runs a turn, and says how it ended and what the thread has cost. */
function takeTurn(
  { conversation, screen, seal, thread }: Chat,
  keyboard: Keyboard,
  message?: string,
): Promise<void> {
  return keyboard.cancellable(async (signal) => {
    screen.gap();
    try {
      await (message === undefined ? conversation.resume(signal) : conversation.say(message, signal));
      const last = (await conversation.state()).messages.at(-1);
      process.exitCode = Object(last?.response_metadata).callseal?.code === "budget_exceeded" ? 1 : 0;
    } catch (error) {
      screen.gap();
      if (signal.aborted) {
        const { pauses } = await conversation.state();
        const left = " The call stays paused until you resume the thread. A new message rejects it.";
        screen.line(["yellow", `Cancelled.${pauses.length > 0 ? left : ""}`]);
      } else {
        screen.line(["red", `Stopped: ${seal.redact(messageOf(error))}`]);
        process.exitCode = 1;
      }
    }
    screen.gap();
    screen.line(["dim", describeCost(await seal.cost(thread))]);
  });
}

async function converse(chat: Chat, message: string | undefined, interactive: boolean): Promise<void> {
  const keyboard = new Keyboard();
  if ((await chat.conversation.state()).pauses.length > 0) await takeTurn(chat, keyboard);
  if (message && !process.exitCode && !keyboard.quitting) await takeTurn(chat, keyboard, message);
  while (interactive && !keyboard.quitting) {
    process.exitCode = 0;
    chat.screen.line();
    const typed = await keyboard.read();
    if (typed === undefined) break;
    if (typed) await takeTurn(chat, keyboard, typed);
  }
}

export async function agent(options: AgentOptions): Promise<void> {
  const home = resolveHome();
  const folder = workingFolder(home);
  const model = chooseModel(options.model, folder);
  const interactive = options.message === undefined && process.stdin.isTTY === true;
  const message = interactive ? undefined : (options.message ?? (await text(process.stdin)).trim());
  if (message === "" && !options.thread) {
    throw new CallsealError("invalid_option", "Say what to do with --message, or on standard input.");
  }
  // Links are printed from the interrupts, which a thread that is resumed has too.
  const seal = sealFor(await projectOf(home, folder, options.thread), {
    home,
    policy: options.policy,
    onApproval: () => {},
  });
  const tools = builtinTools({ workspaceRoot: folder, dangerous: true }).filter(
    (tool) =>
      !WEB_TOOLS.includes(tool.name) || (options.policy && seal.check(tool, {}).reason !== "no_policy"),
  );
  const checkpointer = new FolderCheckpoints(home, folder);
  try {
    const { graph } = createSecuredAgent({ seal, model, tools, checkpointer, systemPrompt: SYSTEM_PROMPT });
    const thread = options.thread ?? randomBytes(6).toString("hex");
    const screen = new Screen();
    const view = new CallView(screen, seal, tools);
    const conversation = new Conversation({ graph: graph as never, seal, thread, screen, view });
    const hasBegun = async (): Promise<boolean> => (await conversation.state()).messages.length > 0;
    if (options.thread && !(await hasBegun())) {
      throw new CallsealError(
        "not_found",
        `This folder has no thread "${thread}". Resume it where it began.`,
      );
    }
    screen.line(["bold", "callseal agent"], ["dim", `· ${model} · thread ${thread}`]);
    screen.line(["dim", folder]);
    if (interactive) screen.line(["dim", "Ctrl-C cancels a turn. At the prompt, it exits."]);
    await converse({ conversation, screen, seal, thread }, message, interactive);
    if (await hasBegun()) screen.line(["dim", `To carry on, run the same command with --thread ${thread}`]);
  } finally {
    await seal.close();
    checkpointer.close();
  }
}
