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
import { HELP, slashCommand } from "./slash-commands.js";
import { Summarizer } from "./summary.js";
import { History } from "./undo/history.js";

export interface AgentOptions {
  model?: string;
  message?: string;
  thread?: string;
  policy?: string;
  allowDomain?: string[];
  readOnly?: string[];
}

interface Chat {
  conversation: Conversation;
  screen: Screen;
  seal: Seal;
  thread: string;
  history: History;
  summarizer: Summarizer;
}

const SYSTEM_PROMPT = `You are a coding agent in the user's project folder. Give paths relative to it.
Read a file before you edit it, keep changes small, and run the project's tests to check them.
Commands run in a sandbox, where git works and /tmp lasts. They reach only the hosts that the user allowed.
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

/** A host with a port, or a local one, is taken to be private. */
function hostsOf(allowed: string[] = []): { allowedDomains: string[]; privateHosts: string[] } {
  const isPrivate = (host: string): boolean => /:\d+$|^localhost$|^[\d.]+$/.test(host);
  if (allowed.includes("*"))
    throw new CallsealError("invalid_option", "--allow-domain takes a host, or *.example.com.");
  return {
    allowedDomains: allowed.map((host) => host.replace(/:\d+$/, "")),
    privateHosts: allowed.filter(isPrivate),
  };
}

/** Runs a turn, and says how it ended and what the thread has cost. */
function takeTurn(chat: Chat, keyboard: Keyboard, message?: string): Promise<void> {
  const { conversation, screen, seal, thread, history, summarizer } = chat;
  const command = message && slashCommand(message);
  if (command) return keyboard.cancellable(() => command(chat));
  const cannotUndo = (error: unknown): void =>
    screen.line(["yellow", `This turn cannot be undone. ${messageOf(error)}`]);
  return keyboard.cancellable(async (signal) => {
    screen.gap();
    const retryShorter = (error: unknown): Promise<void> =>
      summarizer.learnFrom(error) ? conversation.retry(signal).catch(retryShorter) : Promise.reject(error);
    await history.beginTurn().catch(cannotUndo);
    try {
      await (message === undefined ? conversation.resume(signal) : conversation.say(message, signal)).catch(
        retryShorter,
      );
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
    await history.endTurn().catch(cannotUndo);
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
  const tools = builtinTools({
    workspaceRoot: folder,
    dangerous: true,
    readOnly: options.readOnly,
    ...hostsOf(options.allowDomain),
  }).filter(
    (tool) =>
      !WEB_TOOLS.includes(tool.name) || (options.policy && seal.check(tool.name, {}).reason !== "no_policy"),
  );
  const thread = options.thread ?? randomBytes(6).toString("hex");
  const history = new History(home, folder, thread, options.policy ? [options.policy] : []);
  const checkpointer = new FolderCheckpoints(home, folder);
  try {
    const screen = new Screen();
    const summarizer = new Summarizer(model, seal, () =>
      screen.line(["dim", "The thread's start was summarised."]),
    );
    const middleware = [summarizer.middleware];
    const { graph } = createSecuredAgent({
      seal,
      model,
      tools,
      middleware,
      checkpointer,
      systemPrompt: SYSTEM_PROMPT,
    });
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
    if (interactive) screen.line(["dim", `Ctrl-C cancels a turn. At the prompt, it exits. ${HELP}`]);
    await converse({ conversation, screen, seal, thread, history, summarizer }, message, interactive);
    if (await hasBegun()) screen.line(["dim", `To carry on, run the same command with --thread ${thread}`]);
  } finally {
    await Promise.all([seal.close(), history.close()]);
    checkpointer.close();
  }
}
