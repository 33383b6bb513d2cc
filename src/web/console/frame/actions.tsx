// Buttons and forms that change something, and say truly what came of it.
import type { ComponentChildren, JSX, TargetedSubmitEvent, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../errors.js";
import { isNotFound } from "../../api.js";
import { Button, type Children, Notice } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { LostReply } from "../service.js";
import { refreshAll } from "./data.js";

function Problem({ error }: { error: unknown }): VNode {
  return (
    <div class="problem" role="alert">
      {error instanceof LostReply ? (
        <Notice tone="caution" icon="warning" title="Cannot tell whether this was done">
          The service's reply did not arrive. Check what this page lists before you try again.
        </Notice>
      ) : (
        <Notice tone="bad" icon="warning" title={isNotFound(error) ? "Already gone" : "Not done"}>
          <Text value={messageOf(error)} />
        </Notice>
      )}
    </div>
  );
}

interface Attempt {
  busy: boolean;
  problem?: VNode;
  attempt(act: () => Promise<unknown>): Promise<void>;
}

/** Runs one change at a time. Whatever comes of it, the screen then loads again. */
export function useAttempt(): Attempt {
  const [state, setState] = useState<Omit<Attempt, "attempt">>({ busy: false });
  const running = useRef(false);
  async function attempt(act: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    let problem: VNode | undefined;
    try {
      await act();
    } catch (error) {
      problem = <Problem error={error} />;
    }
    await refreshAll();
    running.current = false;
    setState({ busy: false, problem });
  }
  return { ...state, attempt };
}

interface ActionProps extends Children {
  class?: string;
  /** The question to ask first, for what cannot be undone. */
  confirm?: string;
  act(): Promise<unknown>;
}

export function Action({ class: className, confirm: question, act, children }: ActionProps): VNode {
  const { busy, problem, attempt } = useAttempt();
  return (
    <>
      <Button
        class={className ?? (question ? "button small danger" : "button small")}
        held={busy}
        onPress={() => (!question || confirm(question)) && attempt(act)}
      >
        {children}
      </Button>
      {problem}
    </>
  );
}

interface FormProps extends Children {
  /** The form's name and its button's. */
  label: string;
  submit(value: (name: string) => string): Promise<unknown>;
}

export function Form({ label, submit, children }: FormProps): VNode {
  const { busy, problem, attempt } = useAttempt();
  function send(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const values = new FormData(event.currentTarget);
    void attempt(() => submit((name) => String(values.get(name) ?? "").trim()));
  }
  return (
    <form class="card form" aria-label={label} onSubmit={send}>
      {children}
      <button type="submit" class="button primary" aria-disabled={busy || undefined}>
        {label}
      </button>
      {problem}
    </form>
  );
}

export function Field({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child.
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function Input(props: JSX.IntrinsicElements["input"]): VNode {
  return <input autocomplete="off" autocapitalize="off" spellcheck={false} {...props} />;
}

type SelectProps = JSX.IntrinsicElements["select"] & { options: (readonly [value: string, label: string])[] };

export function Select({ options, ...props }: SelectProps): VNode {
  return (
    <select {...props}>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
