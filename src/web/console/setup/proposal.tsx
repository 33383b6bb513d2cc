// The terms of a proposed delegation, wherever a form asks for them.
import type { VNode } from "preact";
import { serviceTime } from "../../api.js";
import { Field, Input } from "../frame/actions.js";
import { post } from "../service.js";

const DAY_MS = 24 * 3_600_000;

export interface Proposed {
  id: string;
  request: string;
}

export function TermFields(): VNode {
  return (
    <>
      <Field label="Days">
        <Input name="days" type="number" min="1" max="3649" defaultValue="30" required />
      </Field>
      <Field label="Signatures needed">
        <Input name="quorum" type="number" min="1" defaultValue="1" required />
      </Field>
    </>
  );
}

export function propose(
  agentId: string,
  policyId: string,
  value: (name: string) => string,
): Promise<Proposed> {
  return post("delegations/propose", {
    agentId,
    policyId,
    expiresAt: serviceTime() + Number(value("days")) * DAY_MS,
    quorum: Number(value("quorum")),
  });
}
