import type { Page } from "playwright-core";
import { CallsealError } from "../../errors.js";
import { markFrame, newMark, runIn, visibleFrames, type World } from "../frames.js";

const ATTEMPTS = 3;

/**
 * The viewport, with passwords, secrets and the frames that a reading leaves out covered.
 * The page's text is brought here to be searched, so that no page is told a secret.
 */
export async function coveredScreenshot(page: Page, isSecret: (text: string) => boolean): Promise<Buffer> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const { worlds, hidden } = await visibleFrames(page);
    const mark = newMark();
    const coverIn = async (world: World): Promise<number> => {
      const indexes = (await runIn(world, "texts")).flatMap((text, index) => (isSecret(text) ? [index] : []));
      return runIn(world, "cover", indexes, mark);
    };
    try {
      await Promise.all([...worlds.map(coverIn), ...hidden.map((frame) => markFrame(frame, mark))]);
      const mask = page.frames().map((frame) => frame.locator(`[${mark}], input[type=password]`));
      const image = await page.screenshot({
        mask,
        maskColor: "#000",
        type: "jpeg",
        quality: 70,
        scale: "css",
      });
      // A secret that appeared meanwhile was not covered.
      if ((await Promise.all(worlds.map(coverIn))).every((added) => added === 0)) return image;
    } finally {
      await Promise.allSettled(worlds.map((world) => runIn(world, "unmark", mark)));
    }
  }
  throw new CallsealError("conflict", "No screenshot was taken: a secret on the page keeps moving.");
}
