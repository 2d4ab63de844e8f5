/** Parts of the dense forms that edit a definition. */

import { Plus, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useState } from "react";
import { cx } from "@/lib/cx";
import { Button, IconButton } from "./Button";

/** A caption above controls that carry their own labels. */
export function Group({ title, hint, children }: { title: string; hint?: ReactNode; children: ReactNode }) {
  return (
    <div className="flex min-w-0 flex-col gap-1">
      <span className="text-sm font-medium text-muted">{title}</span>
      {children}
      {hint && <p className="text-sm text-faint">{hint}</p>}
    </div>
  );
}

interface InputProps extends Omit<ComponentProps<"input">, "onChange" | "value"> {
  label: string;
  value: string | null | undefined;
  onChange(value: string): void;
}

export function Input({ label, value, onChange, className, ...rest }: InputProps) {
  return (
    <input
      aria-label={label}
      spellCheck={false}
      autoComplete="off"
      className={cx("control min-w-0", className)}
      value={value ?? ""}
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    />
  );
}

/** An `Input` under its label. */
export function LabelledInput({ hint, ...rest }: InputProps & { hint?: ReactNode }) {
  return (
    <Group title={rest.label} hint={hint}>
      <Input {...rest} />
    </Group>
  );
}

/** Reports its text on Enter or when left, for values that mean nothing half typed. */
export function SettledInput({ value, onChange, ...rest }: InputProps) {
  const [typed, setTyped] = useState<string>();
  const settle = () => {
    if (typed !== undefined && typed !== (value ?? "")) onChange(typed);
    setTyped(undefined);
  };
  return (
    <Input
      {...rest}
      value={typed ?? value}
      onChange={setTyped}
      onBlur={settle}
      onKeyDown={(event) => {
        if (event.key === "Enter" && !event.nativeEvent.isComposing) settle();
        else if (event.key === "Escape") setTyped(undefined);
      }}
    />
  );
}

interface ValuesInputProps {
  label: string;
  values: string[];
  placeholder?: string;
  suggestions?: string[];
  className?: string;
  onChange(values: string[]): void;
}

/** Several texts, each ended by Enter or a line break, so that a comma stays part of its value. */
export function ValuesInput({ label, values, placeholder, suggestions, className, onChange }: ValuesInputProps) {
  const list = useId();
  const [typed, setTyped] = useState("");
  const add = (texts: string[]) => {
    if (texts.some(Boolean)) onChange([...new Set([...values, ...texts.filter(Boolean)])]);
    setTyped("");
  };
  return (
    <div
      className={cx(
        "control flex h-auto max-h-32 min-h-7 min-w-0 flex-wrap items-center gap-1 overflow-y-auto px-1 py-0.75 outline-accent has-[input:focus]:outline-2",
        className,
      )}
    >
      {values.map((value) => (
        <span key={value} className="flex h-5 max-w-full items-center rounded bg-hover pl-1.5">
          <span className="truncate whitespace-pre">{value}</span>
          <IconButton
            small
            icon={X}
            label={`Remove ${value}`}
            onClick={() => onChange(values.filter((other) => other !== value))}
          />
        </span>
      ))}
      <input
        aria-label={label}
        list={suggestions && list}
        placeholder={values.length > 0 ? "" : (placeholder ?? "Type a value, then Enter")}
        spellCheck={false}
        className="h-5 w-16 grow px-1 outline-none placeholder:text-faint"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={() => add([typed])}
        onPaste={(event) => {
          const lines = event.clipboardData.getData("text").split(/\r?\n/);
          if (lines.length < 2) return;
          event.preventDefault();
          add([typed, ...lines]);
        }}
        onKeyDown={(event) => {
          if (event.key === "Backspace" && !typed && values.length > 0) onChange(values.slice(0, -1));
          if (event.key !== "Enter" || event.nativeEvent.isComposing) return;
          event.preventDefault();
          add([typed]);
        }}
      />
      <datalist id={list}>
        {suggestions?.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </div>
  );
}

interface RepeatedProps<T> {
  /** What one item is called, in lower case. */
  noun: string;
  items: T[];
  /** Draws a border around each, for items of several lines. */
  boxed?: boolean;
  blank(): T;
  onChange(items: T[]): void;
  children(item: T, set: (item: T) => void, at: number): ReactNode;
}

/** A list whose items are added, edited in place and removed. */
export function Repeated<T>({ noun, items, boxed, blank, onChange, children }: RepeatedProps<T>) {
  return (
    <div className="flex flex-col gap-1.5">
      {items.map((item, at) => (
        <fieldset
          // biome-ignore lint/suspicious/noArrayIndexKey: items have no identity but their place
          key={at}
          aria-label={`${noun} ${at + 1}`}
          className={cx("flex min-w-0 items-start gap-1", boxed && "rounded-lg border bg-canvas p-2 pr-1")}
        >
          <div className={cx("flex min-w-0 grow gap-1.5", boxed ? "flex-col" : "items-center")}>
            {children(item, (next) => onChange(items.with(at, next)), at)}
          </div>
          <IconButton
            small
            icon={X}
            label={`Remove ${noun} ${at + 1}`}
            className="mt-1"
            onClick={() => onChange(items.toSpliced(at, 1))}
          />
        </fieldset>
      ))}
      <Button
        variant="ghost"
        icon={Plus}
        className="-ml-1 self-start px-1.5!"
        onClick={() => onChange([...items, blank()])}
      >
        Add {noun}
      </Button>
    </div>
  );
}

/** A control that shares a row equally with its neighbours. */
export const SHARE = "min-w-0 grow basis-0";
