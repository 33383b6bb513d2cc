import type { PublicKeyCredentialCreationOptionsJSON } from "@simplewebauthn/browser";
import { messageOf } from "../errors.js";
import { api, isNotFound } from "./api.js";
import { countdown } from "./countdown.js";
import { button, el } from "./dom.js";
import { icon } from "./icons.js";
import { command, notice, pageSubject, showLoadFailure, showMessage } from "./layout.js";
import { createPasskey } from "./passkey.js";
import { visibleText } from "./text.js";

interface Invitation {
  name: string;
  expiresAt: string;
  options: PublicKeyCredentialCreationOptionsJSON;
}

const path = `invitations/${pageSubject()}`;

function showInvitation({ name, expiresAt, options }: Invitation): void {
  const problem = el("div", { role: "alert" });
  const create = button("button primary", enroll, icon("key"), "Create passkey");

  async function enroll(): Promise<void> {
    create.ariaDisabled = "true";
    problem.replaceChildren();
    try {
      await api(path, await createPasskey(options));
      await showEnrolled(name);
    } catch (error) {
      if (isNotFound(error)) return showDeadLink();
      problem.replaceChildren(notice("bad", "warning", "Not enrolled", messageOf(error)));
      create.ariaDisabled = null;
    }
  }

  showMessage(
    "good",
    "key",
    "Enrol your passkey",
    el(
      "p",
      {},
      "Risky tool calls will wait until you sign them with your fingerprint, face, PIN or security key.",
    ),
    el("p", {}, "Enrolling as ", el("strong", {}, visibleText(name))),
    problem,
    create,
    el("p", { class: "hint" }, "This link works once, and expires ", countdown(expiresAt, showDeadLink), "."),
  );
}

async function showEnrolled(name: string): Promise<void> {
  // An embedded service has no console.
  const hasConsole = await api("console/session").then(
    () => true,
    () => false,
  );
  const who = el("strong", {}, visibleText(name));
  showMessage(
    "good",
    "check",
    "Passkey enrolled",
    el("p", {}, who, " can now approve calls. You can close this page."),
    hasConsole && el("a", { class: "button primary", href: "../console/" }, "Open the console"),
  );
}

function showDeadLink(): void {
  const advice = [
    "It was used, has expired or is incomplete. Ask an administrator, or run ",
    command("npx callseal enroll"),
    ", for a new one.",
  ];
  showMessage("neutral", "clock", "This link no longer works", el("p", {}, ...advice));
}

async function load(): Promise<void> {
  try {
    showInvitation(await api<Invitation>(path));
  } catch (error) {
    if (isNotFound(error)) showDeadLink();
    else showLoadFailure(error, load);
  }
}

await load();
