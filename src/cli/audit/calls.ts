import type { CallLife } from "../../service/activity/views.js";
import type { StoreOptions } from "../../service/open.js";
import { withExistingStore } from "../home.js";
import { filterOf, type ListOptions, printCalls } from "./call-lines.js";

const DEFAULT_LIMIT = 100;

export function listCalls(options: StoreOptions & ListOptions & { limit?: number }): Promise<void> {
  const { limit = options.json ? Infinity : DEFAULT_LIMIT } = options;
  return withExistingStore(options, async ({ activity }) => {
    await activity.catchUp();
    const newest: CallLife[] = [];
    let before: string | undefined;
    do {
      const page = await activity.page({ ...filterOf(options), before });
      newest.push(...page.calls);
      before = page.next;
    } while (before !== undefined && newest.length <= limit);
    await printCalls(newest.slice(0, limit).reverse(), options);
    if (newest.length > limit) console.error("There are older calls. Raise --limit, or add a filter.");
  });
}
