// Runs the in-page functions in an isolated world, where a page cannot replace the DOM's methods to lie.
import { randomBytes } from "node:crypto";
import type { CDPSession, Frame, Page } from "playwright-core";
import type { Mark, PageCalls } from "./page-calls.js";

/** The build writes the code of `in-page/` here. */
declare const BUILT_IN_PAGE: string;
const SCRIPT = BUILT_IN_PAGE;

export interface World {
  session: CDPSession;
  contextId: number;
  frameId: string;
}

export const newMark = (): Mark => `data-callseal-${randomBytes(6).toString("hex")}`;

type Argument = { value: unknown } | { objectId: string | undefined };
type FrameTree = { frame: { id: string; parentId?: string }; childFrames?: FrameTree[] };

async function evaluate<Result>(world: World, name: keyof PageCalls, args: Argument[]): Promise<Result> {
  const prefix = randomBytes(3).toString("hex");
  const { result, exceptionDetails } = await world.session.send("Runtime.callFunctionOn", {
    // A symbol, because an element's id becomes a global name.
    functionDeclaration: `function (...args) {
      const open = () => { ${SCRIPT}; return inPage.openCalls("${prefix}"); };
      return (globalThis[Symbol.for("callseal")] ??= open()).${name}(...args); }`,
    executionContextId: world.contextId,
    arguments: args,
    returnByValue: true,
    userGesture: true,
  });
  if (exceptionDetails) throw new Error(`The page could not be examined: ${result.description}`);
  return result.value;
}

export function runIn<Name extends keyof PageCalls>(
  world: World,
  name: Name,
  ...args: Parameters<PageCalls[Name]>
): Promise<ReturnType<PageCalls[Name]>> {
  const values = args.map((value) => ({ value }));
  return evaluate(world, name, values);
}

/** The element that holds a frame, as an argument for a call in its parent. */
async function ownerOf({ session, contextId }: World, frameId: string): Promise<Argument> {
  const { backendNodeId } = await session.send("DOM.getFrameOwner", { frameId });
  const { object } = await session.send("DOM.resolveNode", { backendNodeId, executionContextId: contextId });
  return { objectId: object.objectId };
}

async function showsFrame(parent: World, frameId: string): Promise<boolean> {
  return evaluate(parent, "shows", [await ownerOf(parent, frameId)]);
}

export interface HiddenFrame {
  parent: World;
  frameId: string;
}

export async function markFrame({ parent, frameId }: HiddenFrame, mark: Mark): Promise<void> {
  await evaluate(parent, "markElement", [await ownerOf(parent, frameId), { value: mark }]);
}

const frameIds = new WeakMap<Frame, string>();

/** Playwright's frame for a world. Playwright keeps a frame's id to itself, so a mark finds it, once. */
export async function frameOf(page: Page, world: World): Promise<Frame> {
  const known = page.frames().find((frame) => frameIds.get(frame) === world.frameId);
  if (known) return known;
  const mark = newMark();
  await runIn(world, "markRoot", mark);
  const frames = page.frames().filter((frame) => !frameIds.has(frame) && frame.url());
  const counts = await Promise.all(
    frames.map((frame) =>
      frame
        .locator(`:root[${mark}]`)
        .count()
        .catch(() => 0),
    ),
  );
  await runIn(world, "unmark", mark);
  const [frame, another] = frames.filter((_, index) => counts[index]);
  if (!frame || another) throw new Error("The frame changed while it was read.");
  frameIds.set(frame, world.frameId);
  return frame;
}

const sessions = new WeakMap<Frame, CDPSession>();

/** Only a frame in a process of its own has a session. It is kept, since its worlds end with it. */
async function treeOf(frame: Frame): Promise<{ session: CDPSession; tree: FrameTree } | undefined> {
  const ask = async (session: CDPSession): ReturnType<typeof treeOf> => {
    sessions.set(frame, session);
    const { frameTree: tree } = await session.send("Page.getFrameTree");
    frameIds.set(frame, tree.frame.id);
    return { session, tree };
  };
  const kept = sessions.get(frame);
  const answer = kept && (await ask(kept).catch(() => undefined));
  return (
    answer ??
    frame
      .page()
      .context()
      .newCDPSession(frame)
      .then(ask, () => undefined)
  );
}

/** A world for each frame that a person can see, the top one first, and the other frames. */
export async function visibleFrames(page: Page): Promise<{ worlds: World[]; hidden: HiddenFrame[] }> {
  const roots = (await Promise.all(page.frames().map(treeOf))).filter((root) => root !== undefined);
  const worlds: World[] = [];
  const hidden: HiddenFrame[] = [];

  async function enter(session: CDPSession, { frame, childFrames = [] }: FrameTree): Promise<void> {
    const made = await session.send("Page.createIsolatedWorld", { frameId: frame.id, worldName: "callseal" });
    const world = { session, contextId: made.executionContextId, frameId: frame.id };
    worlds.push(world);
    const remote = roots.filter(({ tree }) => tree.frame.parentId === frame.id);
    for (const child of [...childFrames.map((tree) => ({ session, tree })), ...remote]) {
      if (await showsFrame(world, child.tree.frame.id).catch(() => false))
        await enter(child.session, child.tree);
      else hidden.push({ parent: world, frameId: child.tree.frame.id });
    }
  }

  const top = roots.find(({ tree }) => !tree.frame.parentId);
  if (!top) throw new Error("The page is closed.");
  await enter(top.session, top.tree);
  return { worlds, hidden };
}
