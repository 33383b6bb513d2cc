import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../errors.js";
import type { InvitationView, MemberRole } from "../service/team/rows.js";
import { ApiError, api, isNotFound } from "./api.js";
import { createPasskey } from "./passkey.js";
import { Countdown } from "./ui/countdown.js";
import { Icon } from "./ui/icon.js";
import { useLive } from "./ui/live.js";
import { LoadFailure, Loading, Message, mount, pageSubject } from "./ui/page.js";
import { Button, Command, Notice } from "./ui/parts.js";
import { Text } from "./ui/text.js";

const path = `invitations/${pageSubject()}`;

const TITLES: Record<InvitationView["purpose"], string> = {
  join: "Enrol your passkey",
  "add-passkey": "Add a passkey",
  "replace-passkey": "Replace your passkey",
};

const RIGHTS: Record<MemberRole, string> = {
  approver: "approve calls",
  administrator: "approve calls and manage this service",
  auditor: "read the console and the log",
};

const TAKEN =
  "This device or password manager already holds another person's passkey. Use one that is only yours, or have that passkey removed first.";

function DeadLink(): VNode {
  return (
    <Message tone="neutral" icon="clock" title="This link no longer works">
      <p>
        It was used or cancelled, has expired, or is incomplete. Ask an administrator, or run{" "}
        <Command>npx callseal enroll</Command>, for a new one.
      </p>
    </Message>
  );
}

function Enrolled({ name, role }: InvitationView): VNode {
  // An embedded service may have no console.
  const session = useLive("session", () => api("console/session"));
  return (
    <Message tone="good" icon="check" title="Passkey enrolled">
      <p>
        <strong>
          <Text value={name} />
        </strong>{" "}
        can now {RIGHTS[role]}. You can close this page.
      </p>
      {session.value !== undefined && (
        <a class="button primary" href="../console/">
          Open the console
        </a>
      )}
    </Message>
  );
}

function Problem({ error }: { error: unknown }): VNode {
  if (error instanceof ApiError && (error.status === 0 || error.status >= 500)) {
    return (
      <Notice tone="caution" icon="warning" title="Cannot tell whether it was enrolled">
        {error.message} Reload this page: if the link still works, it was not.
      </Notice>
    );
  }
  const isTaken = error instanceof Error && Object(error.cause).name === "InvalidStateError";
  return (
    <Notice tone="bad" icon="warning" title="Not enrolled">
      {isTaken ? TAKEN : messageOf(error)}
    </Notice>
  );
}

function Invitation({ invitation }: { invitation: InvitationView }): VNode {
  const { name, role, purpose, expiresAt } = invitation;
  const [step, setStep] = useState<"open" | "busy" | "enrolled" | "dead">("open");
  const [error, setError] = useState<unknown>();

  async function enroll(): Promise<void> {
    setStep("busy");
    setError(undefined);
    try {
      // Asked for again, since someone may have enrolled on this device after the page was opened.
      const { options } = await api<InvitationView>(path);
      const credential = await createPasskey(options);
      await api(path, credential);
      setStep("enrolled");
    } catch (failure) {
      setError(failure);
      setStep(isNotFound(failure) ? "dead" : "open");
    }
  }

  if (step === "enrolled") return <Enrolled {...invitation} />;
  if (step === "dead") return <DeadLink />;
  return (
    <Message tone="good" icon="key" title={TITLES[purpose]}>
      <p>With your fingerprint, face, PIN or security key, you will {RIGHTS[role]}.</p>
      <p>
        Enrolling as{" "}
        <strong>
          <Text value={name} />
        </strong>
      </p>
      {purpose !== "join" && (
        <Notice tone="caution" icon="warning" title="This account already exists">
          Go on only if it is yours.{" "}
          {purpose === "replace-passkey" && "The passkey that this one replaces will stop working."}
        </Notice>
      )}
      <div role="alert">{error !== undefined && <Problem error={error} />}</div>
      <Button class="button primary" held={step === "busy"} onPress={enroll}>
        <Icon name="key" />
        Create passkey
      </Button>
      <p class="hint">
        This link works once, and expires <Countdown until={expiresAt} onEnd={() => setStep("dead")} />.
      </p>
    </Message>
  );
}

function EnrolPage(): VNode {
  const { value, error, refresh } = useLive(path, () => api<InvitationView>(path));
  if (value) return <Invitation invitation={value} />;
  if (isNotFound(error)) return <DeadLink />;
  return error ? <LoadFailure error={error} retry={refresh} /> : <Loading />;
}

mount(<EnrolPage />);
