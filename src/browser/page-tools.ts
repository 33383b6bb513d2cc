import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { resolvingHandles } from "../langchain/tool/with-policy.js";
import type { Hosts, ToolPolicy } from "../policy/index.js";
import { builtin, offsetField } from "../tools/builtin.js";
import type { Tab } from "./tab.js";

export type Reach = Hosts & Pick<ToolPolicy, "urls">;

export const urlField = z.string().describe("A full http or https URL");
export const elementFields = {
  url: z.string().describe("The url of the page or frame that holds the element, as browser_read gave it"),
  ref: z.string().describe("The element's ref, from the latest reading"),
  role: z.string().describe("The element's role, exactly as read"),
  label: z.string().describe("The element's label, exactly as read"),
};

function typeTool(tab: Tab, reach: Reach, secrets: readonly string[]): StructuredToolInterface {
  return builtin({
    name: "browser_type",
    description: "Replaces a field's text, or picks a list's option by its label, and reads the page.",
    args: { ...elementFields, text: z.string() },
    policy: {
      risk: "write",
      ...reach,
      ...(secrets.length > 0 && { secrets: Object.fromEntries(secrets.map((name) => [name, ["text"]])) }),
    },
    run({ text: written, ...element }, call) {
      // The page types only if this url is the frame's own at that moment.
      const text = call.secrets.resolve(written, { argument: "text", url: element.url });
      return tab.act(element, { kind: "type", text, mask: text === written ? undefined : written }, call);
    },
  });
}

export function pageTools(tab: Tab, reach: Reach, secrets: readonly string[]): StructuredToolInterface[] {
  // A list of hosts does not confine what a button does on them.
  const unconfined = { risk: "write", afterUntrusted: "passkey", ...reach } as const;
  return [
    builtin({
      name: "browser_open",
      description: "Opens a URL on an allowed domain, and reads the page. Use it to follow a link's target.",
      args: { url: urlField },
      policy: { risk: "network", ...reach },
      run: ({ url }, call) => tab.open(url, call),
    }),
    builtin({
      name: "browser_read",
      description: "Gives the page's visible text, with a line of JSON for each link, button and field.",
      args: { offset: offsetField },
      policy: { risk: "read", parallelSafe: false },
      run: ({ offset }, call) => tab.read(offset, call),
    }),
    builtin({
      name: "browser_click",
      description: "Clicks an element that submits no form, and reads the page.",
      args: { ...elementFields, target: z.string().optional().describe("A link's target, exactly as read") },
      policy: unconfined,
      run: (element, call) => tab.act(element, { kind: "click" }, call),
    }),
    resolvingHandles(typeTool(tab, reach, secrets)),
    builtin({
      name: "browser_submit",
      description: "Submits a form by its button, and reads the page. Fill in the fields first.",
      args: {
        ...elementFields,
        target: z.string().describe("The button's target, exactly as read"),
        fields: z.array(z.string()).describe("The button's fields, exactly as last read"),
      },
      policy: { ...unconfined, urls: ["url", "target"] },
      run: (element, call) => tab.act(element, { kind: "submit" }, call),
    }),
  ];
}
