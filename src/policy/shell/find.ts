import type { Handler } from "./effects.js";
import { couldBe, isKnown, type Word, withPlaceholder } from "./words.js";

const ACTIONS = ["-exec", "-execdir", "-ok", "-okdir"];
const TAKES_VALUE =
  /^-(i?(name|path|regex|lname|wholename)|[acm](time|min|newer)|newer\w*|type|size|user|group|perm|(max|min)depth|printf)$/;

function endOfAction(args: readonly Word[], from: number): number {
  for (let at = from; at < args.length; at++) {
    const text = args[at]?.text;
    if (text === ";" || (text === "+" && args[at - 1]?.text === "{}")) return at;
  }
  return args.length;
}

export const find: Handler = (args, reader) => {
  const unsettled = (): void =>
    reader.unreadable("gives find a word that may start or end an -exec once it is expanded");
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as Word;
    const after = args[at + 1];
    if (!isKnown(word)) {
      if (ACTIONS.some((action) => couldBe(word, action))) unsettled();
    } else if (ACTIONS.includes(word.text)) {
      const end = endOfAction(args, at + 1);
      const action = args.slice(at + 1, end);
      if (action.some((each) => !isKnown(each) && couldBe(each, ";"))) unsettled();
      if (word.text.endsWith("dir")) reader.changeFolder();
      reader.run(action.map((each) => withPlaceholder(each, "{}")));
      at = end;
    } else if (TAKES_VALUE.test(word.text) && after && !after.many) {
      // This test may itself be the value of an unfamiliar one, which makes the action real.
      if (ACTIONS.includes(after.text)) unsettled();
      at++;
    }
  }
};
