// Rejects several requests, each as its own page would, and says what came of each.
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { messageOf } from "../../../errors.js";
import type { RequestView } from "../../../service/approvals/views.js";
import type { InboxRow, Member } from "../../../service/http/console/shared.js";
import { api } from "../../api.js";
import { PATIENCE_MS, requestPath } from "../../request/answer.js";
import { CALL_STATES } from "../../ui/call-state.js";
import { Badge, Button, counted, type Tone } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Field, Form, Input } from "../frame/actions.js";
import { href } from "../frame/router.js";
import { LostReply, post } from "../service.js";

const RESULTS = {
  sending: { label: "Sending…", tone: "neutral" },
  rejected: { label: "Rejected", tone: "neutral" },
  missed: { label: "Did not count", tone: "bad" },
  unknown: { label: "Cannot tell", tone: "caution" },
} satisfies Record<string, { label: string; tone: Tone }>;

export interface Rejection {
  row: InboxRow;
  result: keyof typeof RESULTS;
  detail?: string;
}

function standing({ life, state }: RequestView): string {
  return life?.state === state ? life.reason : `${CALL_STATES[state].label}.`;
}

async function reject(row: InboxRow, reason: string, member: Member): Promise<Rejection> {
  const path = requestPath(row.id);
  try {
    const view = await post<RequestView & { counted: boolean }>(`../${path}/reject`, { reason });
    return view.counted ? { row, result: "rejected" } : { row, result: "missed", detail: standing(view) };
  } catch (error) {
    if (!(error instanceof LostReply)) return { row, result: "missed", detail: messageOf(error) };
  }
  const view = await api<RequestView>(path, undefined, PATIENCE_MS).catch(() => undefined);
  if (view?.life?.state === "rejected" && view.life.decidedBy === member.name)
    return { row, result: "rejected" };
  // Even one that still waits is not certain: the rejection may be on its way.
  const detail = `The service's reply did not arrive. ${view ? `When last seen: ${standing(view)}` : ""}`;
  return { row, result: "unknown", detail };
}

interface RejectFormProps {
  rows: InboxRow[];
  member: Member;
  report(rejections: Rejection[]): void;
  onEnd(): void;
}

export function RejectForm({ rows, member, report, onEnd }: RejectFormProps): VNode {
  async function rejectAll(reason: string): Promise<void> {
    const rejections = rows.map((row): Rejection => ({ row, result: "sending" }));
    report([...rejections]);
    await Promise.all(
      rows.map(async (row, index) => {
        rejections[index] = await reject(row, reason, member);
        report([...rejections]);
      }),
    );
    onEnd();
  }
  return (
    <div class="reject-several">
      <Form
        label={`Reject ${counted(rows.length, "request")}`}
        submit={(value) => rejectAll(value("reason"))}
      >
        <Field label="Reason, which the model reads">
          <Input name="reason" maxLength={2000} placeholder="Optional" />
        </Field>
      </Form>
    </div>
  );
}

export function Rejections({
  rejections,
  dismiss,
}: {
  rejections: Rejection[];
  dismiss(): void;
}): VNode | null {
  const heading = useRef<HTMLElement>(null);
  const isSending = rejections.some(({ result }) => result === "sending");
  useEffect(() => heading.current?.focus(), [isSending]);
  if (rejections.length === 0) return null;
  const done = rejections.filter(({ result }) => result === "rejected");
  return (
    <section class="card rejections" aria-label="Rejections">
      <div class="pager">
        <strong ref={heading} tabIndex={-1}>
          {isSending
            ? "Rejecting…"
            : `You rejected ${done.length} of ${counted(rejections.length, "request")}`}
        </strong>
        <Button class="button small" held={isSending} onPress={dismiss}>
          Dismiss
        </Button>
      </div>
      <ul>
        {[...rejections.filter((each) => !done.includes(each)), ...done].map(({ row, result, detail }) => (
          <li key={row.id}>
            <Badge tone={RESULTS[result].tone}>{RESULTS[result].label}</Badge>{" "}
            <a href={href("inbox", row.id)}>
              <Text value={row.summary ?? `${row.tool} ${row.preview}`} />
            </a>
            {detail && (
              <p class="muted">
                <Text value={detail} />
              </p>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
