// Filters that live in the address, so that Back, a reload and a copied link all keep them.
import type { JSX, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Children } from "../../ui/parts.js";
import { Field, Input, Select } from "./actions.js";
import type { Query } from "./router.js";

const TYPING_MS = 250;

export interface FilterProps {
  query: Query;
  change(fields: Query): void;
}

interface FieldProps extends FilterProps {
  label: string;
  name: string;
}

export function Filters({ children }: Children): VNode {
  return <search class="filters">{children}</search>;
}

export function TextFilter({
  label,
  name,
  query,
  change,
  placeholder = "Any",
}: FieldProps & Pick<JSX.IntrinsicElements["input"], "placeholder">): VNode {
  const applied = query[name] ?? "";
  /** Set only while it is ahead of the address. */
  const [typed, setTyped] = useState<string>();
  const latest = useRef(change);
  latest.current = change;
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === applied) return setTyped((now) => (now === typed ? undefined : now));
    const timer = setTimeout(() => latest.current({ [name]: typed }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, applied]);
  return (
    <Field label={label}>
      <Input
        type="search"
        maxLength={1000}
        placeholder={placeholder}
        value={typed ?? applied}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </Field>
  );
}

type Option = readonly [value: string, label: string];

/** The first option has the empty value. A value in the address is shown even when no option has it. */
export function ChoiceFilter({
  label,
  name,
  query,
  change,
  options,
}: FieldProps & { options: Option[] }): VNode {
  const value = query[name] ?? "";
  return (
    <Field label={label}>
      <Select
        value={value}
        options={options.some(([known]) => known === value) ? options : [...options, [value, value]]}
        onChange={(event) => change({ [name]: event.currentTarget.value })}
      />
    </Field>
  );
}
