import { expect, test } from "vitest";
import { describeInBrowser } from "../support/browser.js";
import { openApp } from "./support.js";

// Ant Design draws its options with no role.
const OPTION = "option|button";

/** Clicks something in a list, menu or dialog, which may take a moment to open. */
async function choose(app, role, text) {
  if (!app.lines().some(({ label }) => label === text)) await app.use("wait", { text, seconds: 5 });
  await app.act("click", role, text);
}

const clicking = (role, label, state) => async (app) => {
  expect(app.find(role, label)[state]).toBeFalsy();
  await app.act("click", role, label);
  expect(app.find(role, label)[state]).toBe(true);
};

/** What a model does with each kind of control, and what the app should hold afterwards. */
const CONTROLS = {
  async text(app) {
    await app.act("type", "textbox", "Name", { text: "Ada" });
    await app.act("type", "textbox", "Name", { text: "Zoë 李" });
    expect(app.find("textbox", "Name").value).toBe("Zoë 李");
  },
  checkbox: clicking("checkbox", "Gift wrap", "checked"),
  async radio(app) {
    await clicking("radio", "Express", "checked")(app);
    expect(app.find("radio", "Standard").checked).toBeFalsy();
    expect(app.find("radio", "Drone").disabled).toBe(true);
  },
  switch: clicking("switch", "Alerts", "checked"),
  async select(app) {
    await app.act("click", "combobox", "Size");
    await choose(app, OPTION, "Large");
  },
  async autocomplete(app) {
    await app.act("type", "combobox|textbox", "City", { text: "Li" });
    await choose(app, OPTION, "Lisbon");
  },
  async slider(app) {
    await app.act("type", "slider", "", { text: "7" });
    expect(String(app.find("slider").value)).toBe("7");
  },
  date: (app) => app.act("type", "textbox|combobox", "Delivery", { text: "2031-03-14" }),
  tabs: clicking("tab", "Reviews", "selected"),
  async menu(app) {
    await app.act("click", "button", "Actions");
    await choose(app, "menuitem", "Archive");
  },
  async dialog(app) {
    await app.act("click", "button", "Terms");
    await choose(app, "button", "Agree");
  },
};
const FILLED = {
  text: "Zoë 李",
  checkbox: true,
  radio: "express",
  switch: true,
  select: "large",
  autocomplete: "Lisbon",
  slider: 7,
  date: "2031-03-14",
  tabs: "reviews",
  menu: "archive",
  dialog: "agreed",
};

async function dateInParts(app) {
  for (const [part, text] of Object.entries({ Month: "03", Day: "14", Year: "2031" })) {
    await app.act("type", "spinbutton", part, { text });
  }
}

const LIBRARIES = [
  ["MUI", "mui.jsx", { ...CONTROLS, date: dateInParts }],
  ["Ant Design", "antd.jsx", CONTROLS],
  ["Element Plus", "element.js", CONTROLS],
  // Radix has neither of these controls.
  ["Radix", "radix.jsx", { ...CONTROLS, autocomplete: undefined, date: undefined }],
];

describeInBrowser("other people's controls", () => {
  test.each(LIBRARIES)(
    "%s: every control is set, the app agrees, and nobody is asked",
    async (_, file, controls) => {
      const app = await openApp(file);
      let expected = await app.state();
      for (const [name, set] of Object.entries(controls).filter(([, set]) => set)) {
        expected[name] = FILLED[name];
        try {
          await set(app);
          expect(await app.state()).toEqual(expected);
        } catch (error) {
          // Go on from a fresh page, so that one run names every control that fails.
          expect.soft(`${error.message}\n${JSON.stringify(await app.state())}`, name).toBeUndefined();
          await app.reload();
          expected = await app.state();
        }
      }
      expect(app.signed.map(({ tool }) => tool)).toEqual([]);
    },
  );

  test("a todo is added with Enter, ticked, and deleted only once its question is accepted", async () => {
    const app = await openApp("todo.jsx");
    for (const text of ["Buy milk", "Post letter"]) {
      await app.act("type", "textbox", "What needs doing?", { text });
      await app.act("press", "textbox", "What needs doing?", { key: "Enter" });
    }
    await clicking("checkbox", "Post letter", "checked")(app);
    const [milk, letter] = [
      { title: "Buy milk", done: false },
      { title: "Post letter", done: true },
    ];
    expect(await app.state()).toEqual({ todos: [milk, letter] });

    for (const [accept, todos] of [
      [false, [milk, letter]],
      [true, [letter]],
    ]) {
      await app.act("hover", "checkbox", "Buy milk");
      await app.act("click", "button", "Delete");
      const { url, message } = app.lines().find(({ dialog }) => dialog === "confirm");
      expect(message).toBe("Delete Buy milk?");
      await app.use("dialog", { url, message, accept });
      expect(await app.state()).toEqual({ todos });
    }
    expect(app.signed.map(({ tool }) => tool)).toEqual([]);
  });
});
