/** Picking one value, or several, from a list. */

import { Select as Base } from "@base-ui/react/select";
import { Check, ChevronDown, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { cx } from "@/lib/cx";

export interface Option<T> {
  value: T;
  label: string;
  icon?: LucideIcon;
  /** Shown faintly in the list only. */
  detail?: string;
}

interface CommonProps<T> {
  label: string;
  options: readonly Option<T>[];
  placeholder?: string;
  /** Shows the label inside the control, before the value. */
  inlineLabel?: boolean;
  className?: string;
}

function Parts<T>({ label, options, inlineLabel, className, children }: CommonProps<T> & { children: ReactNode }) {
  return (
    <>
      <Base.Trigger aria-label={label} className={cx("control flex min-w-0 items-center gap-1.5 text-left", className)}>
        {inlineLabel && <span className="shrink-0 text-faint">{label}</span>}
        {children}
        <ChevronDown className="ml-auto text-faint" />
      </Base.Trigger>
      <Base.Portal>
        <Base.Positioner alignItemWithTrigger={false} align="start" sideOffset={4} className="z-40">
          <Base.Popup className="popup max-h-[min(var(--available-height),24rem)] max-w-lg min-w-(--anchor-width) overflow-y-auto p-1">
            {options.length === 0 && <p className="px-2 py-1 text-faint">Nothing to choose from</p>}
            {options.map(({ value, label, icon: Icon, detail }) => (
              <Base.Item key={String(value)} value={value} label={label} className="popup-item">
                {Icon && <Icon className="text-muted" />}
                <Base.ItemText className="max-w-full min-w-16 shrink-0 truncate">{label}</Base.ItemText>
                <span className="min-w-0 grow truncate text-sm text-faint">{detail}</span>
                <span className="w-3.5 shrink-0 text-accent">
                  <Base.ItemIndicator>
                    <Check />
                  </Base.ItemIndicator>
                </span>
              </Base.Item>
            ))}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </>
  );
}

interface SelectProps<T> extends CommonProps<T> {
  value: T | null;
  disabled?: boolean;
  onChange(value: T): void;
}

export function Select<T extends string | number>({ value, onChange, disabled, ...rest }: SelectProps<T>) {
  const chosen = rest.options.find((option) => option.value === value);
  return (
    <Base.Root value={value} disabled={disabled} onValueChange={(next) => next !== null && onChange(next)}>
      <Parts {...rest}>
        {chosen?.icon && <chosen.icon className="text-muted" />}
        <span className={cx("truncate", !chosen && "text-faint")}>{chosen?.label ?? rest.placeholder}</span>
      </Parts>
    </Base.Root>
  );
}

interface MultiSelectProps extends CommonProps<string> {
  value: string[];
  onChange(value: string[]): void;
}

export function MultiSelect({ value, onChange, ...rest }: MultiSelectProps) {
  return (
    <Base.Root multiple value={value} onValueChange={(next) => onChange(next)}>
      <Parts {...rest}>
        <span className={cx("truncate", value.length === 0 && "text-faint")}>
          {value.join(", ") || rest.placeholder}
        </span>
      </Parts>
    </Base.Root>
  );
}
