import { h, type VNode } from "preact";
import type { JsonObject } from "../../verify/canonical.js";
import { mounted } from "../text.js";
import { Arguments } from "../values/arguments.js";

export const fieldList = (args: JsonObject, whole = false): HTMLElement =>
  mounted("div", h(Arguments, { args, whole }) as VNode<object>);

export const wholeFieldList = (args: JsonObject): HTMLElement => fieldList(args, true);
