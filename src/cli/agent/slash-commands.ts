// What the user can type in place of a message.
import { messageOf } from "../../errors.js";
import type { Conversation } from "./conversation.js";
import type { Screen } from "./screen.js";
import type { History } from "./undo/history.js";

export const HELP = "/diff shows the last turn's changes, and /undo takes them back.";
const NOTHING = "No turn has changed anything.";
const MAX_NAMED = 20;

interface Parts {
  conversation: Conversation;
  screen: Screen;
  history: History;
}

async function undo({ conversation, screen, history }: Parts): Promise<void> {
  const undone = await history.undo();
  if (!undone) return screen.line(["dim", NOTHING]);
  const { restored, left } = undone;
  const more = restored.length > MAX_NAMED ? `, and ${restored.length - MAX_NAMED} more` : "";
  screen.line(
    ["green", "Undone:"],
    ["dim", `${restored.slice(0, MAX_NAMED).join(", ") || "no file"}${more}`],
  );
  for (const [what, reason] of left) screen.line(["yellow", `Left as it is: ${what}, because ${reason}.`]);
  conversation.note(
    "I undid the last of your turns that changed files or git. Read files again before you rely on them.",
  );
}

const help = ({ screen }: Parts): void => screen.line(["dim", HELP]);

const COMMANDS: Record<string, (parts: Parts) => unknown> = {
  "/undo": undo,
  "/diff": async ({ history, screen }) => (await history.show(screen)) || screen.line(["dim", NOTHING]),
};

/** Undefined for a message. A mistyped command is not sent to the model, and one that fails does not end the agent. */
export function slashCommand(typed: string): ((parts: Parts) => Promise<void>) | undefined {
  if (!/^\/[a-z]+$/i.test(typed)) return undefined;
  return async (parts) => {
    try {
      await (COMMANDS[typed.toLowerCase()] ?? help)(parts);
    } catch (error) {
      parts.screen.line(["red", `${typed} failed: ${messageOf(error)}`]);
      process.exitCode = 1;
    }
  };
}
