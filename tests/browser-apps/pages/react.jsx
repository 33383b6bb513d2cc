import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BLANK } from "./order.js";

/** Renders `Page` with the app's state, which the tests read as `window.state`. */
export function mount(Page, initial = BLANK) {
  function App() {
    const [state, setState] = useState(initial);
    useEffect(() => {
      window.state = state;
    });
    const set = (key, value) => setState((old) => ({ ...old, [key]: value }));
    return <Page state={state} set={set} />;
  }
  createRoot(document.getElementById("app")).render(<App />);
}
