import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { resolvingHandles } from "../langchain/tool/with-policy.js";
import type { Hosts, ToolPolicy } from "../policy/index.js";
import { builtin, offsetField } from "../tools/builtin.js";
import { checkKey } from "./act/keys.js";
import type { Tab } from "./tab.js";

export type Reach = Hosts & Pick<ToolPolicy, "urls">;

export const urlField = z.string().describe("A full http or https URL");
export const elementFields = {
  url: z.string().describe("The url of the page or frame that holds the element, as browser_read gave it"),
  ref: z.string().describe("The element's ref, from the latest reading"),
  role: z.string().describe("The element's role, exactly as read"),
  label: z.string().describe("The element's label, exactly as read"),
};

const linkField = z.string().optional().describe("A link's target, exactly as read");
const MAX_WAIT_SECONDS = 25;

function typeTool(tab: Tab, reach: Reach, secrets: readonly string[]): StructuredToolInterface {
  return builtin({
    name: "browser_type",
    description:
      "Replaces a field's text, picks a select's option by its label, or moves a slider to a number, and " +
      "reads the page. To pick from a combobox, click it and then the option.",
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
  // What the page sends is held for browser_send. A link leads anywhere that browser_open could, on the same terms.
  const acting = { risk: "write", ...reach } as const;
  const following = reach.allowedDomains?.includes("*") ? { ...acting, destinations: ["target?"] } : acting;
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
      description:
        "Clicks an element, and reads the page. What the page then sends is held for browser_send.",
      args: { ...elementFields, target: linkField, double: z.boolean().optional().describe("Double-click") },
      policy: following,
      run: ({ double, ...element }, call) => tab.act(element, { kind: "click", double }, call),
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
      // Its form is sent with no browser_send.
      policy: { ...acting, afterUntrusted: "passkey", urls: ["url", "target"] },
      run: (element, call) => tab.act(element, { kind: "submit" }, call, element),
    }),
    builtin({
      name: "browser_press",
      description: "Presses a key in an element, and reads the page.",
      args: {
        ...elementFields,
        target: linkField,
        key: z.string().describe("Such as Enter, Escape, ArrowDown, Space, a or Shift+Tab"),
      },
      policy: following,
      run: async ({ key, ...element }, call) => tab.act(element, { kind: "press", key: checkKey(key) }, call),
    }),
    builtin({
      name: "browser_hover",
      description: "Moves the pointer over an element, and reads the page.",
      args: { ...elementFields, target: linkField },
      policy: acting,
      run: (element, call) => tab.act(element, { kind: "hover" }, call),
    }),
    builtin({
      name: "browser_dialog",
      description: "Accepts or cancels the page's open dialog, and reads the page.",
      args: {
        url: z.string().describe("The dialog's url, exactly as read"),
        message: z.string().describe("The dialog's message, exactly as read"),
        accept: z.boolean(),
        text: z.string().optional().describe("The answer to a prompt"),
      },
      policy: acting,
      run: (answer, call) => tab.answer(answer, call),
    }),
    builtin({
      name: "browser_wait",
      description: "Waits until the page shows some text, or for a time, and reads the page.",
      args: {
        text: z.string().min(1).optional(),
        gone: z.boolean().default(false).describe("Wait until the text is gone instead"),
        seconds: z.number().positive().max(MAX_WAIT_SECONDS).default(5).describe("The longest wait"),
      },
      policy: { risk: "read", parallelSafe: false, timeoutMs: 60_000 },
      run: (until, call) => tab.wait(until, call),
    }),
    builtin({
      name: "browser_back",
      description: "Goes back one page in this tab, and reads the page.",
      args: {},
      policy: { risk: "write", afterUntrusted: "allow" },
      run: (_, call) => tab.back(call),
    }),
    builtin({
      name: "browser_tabs",
      description: "Lists the tabs. With an index, switches to that tab or closes it, and reads the page.",
      args: { index: z.int().min(0).optional(), close: z.boolean().default(false) },
      policy: { risk: "read", parallelSafe: false },
      run: ({ index, close }, call) => tab.tabs(index, close, call),
    }),
    builtin({
      name: "browser_screenshot",
      description: "Gives a picture of the part of the page that is in view, with secrets covered.",
      args: {},
      policy: { risk: "read", parallelSafe: false },
      run: async (_, call) => {
        const url = `data:image/jpeg;base64,${(await tab.screenshot(call)).toString("base64")}`;
        return [{ type: "image_url", image_url: { url } }];
      },
    }),
  ];
}
