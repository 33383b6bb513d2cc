import type { VNode } from "preact";
import type { JsonObject } from "../../verify/canonical.js";
import { fieldList, wholeFieldList } from "../request/values.js";

/** Every field of an object, each with its name, type and exact value. `whole` folds nothing. */
export function Arguments({ args, whole }: { args: JsonObject; whole?: boolean }): VNode {
  const draw = whole ? wholeFieldList : fieldList;
  return <div key={JSON.stringify(args)} ref={(div) => void (div?.firstChild ?? div?.append(draw(args)))} />;
}
