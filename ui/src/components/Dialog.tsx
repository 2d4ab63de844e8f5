/** Modal dialogs. Each is open for as long as it is rendered. */

import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { cx } from "@/lib/cx";
import { Button, buttonClass } from "./Button";
import { ErrorNotice } from "./Notice";

interface ModalProps {
  label: string;
  className: string;
  onClose(): void;
  children: ReactNode;
}

/** The bare frame, for content that brings its own layout. */
export function Modal({ label, className, onClose, children }: ModalProps) {
  return (
    <Base.Root open onOpenChange={(open) => open || onClose()}>
      <Base.Portal>
        <Base.Backdrop className="fixed inset-0 z-30 bg-scrim" />
        <Base.Popup
          aria-label={label}
          className={cx(
            "popup fixed top-[12vh] left-1/2 z-30 flex max-h-[80vh] max-w-[calc(100vw-2rem)] -translate-x-1/2 flex-col rounded-xl",
            className,
          )}
        >
          {children}
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}

interface DialogProps {
  title: string;
  wide?: boolean | "very";
  footer?: ReactNode;
  onClose(): void;
  children: ReactNode;
}

export function Dialog({ title, wide, footer, onClose, children }: DialogProps) {
  return (
    <Modal
      label={title}
      className={wide === "very" ? "top-[6vh]! max-h-[88vh]! w-290" : wide ? "w-180" : "w-125"}
      onClose={onClose}
    >
      <h2 className="shrink-0 truncate pt-4 pr-12 pl-5 text-lg font-semibold">{title}</h2>
      <div className="flex min-h-0 flex-col gap-3 overflow-y-auto px-5 pt-3 pb-5">{children}</div>
      {footer && <div className="flex shrink-0 items-center justify-end gap-2 border-t px-5 py-3">{footer}</div>}
      <Base.Close aria-label="Close" className={cx(buttonClass("ghost"), "absolute top-3.5 right-3 w-7 px-0!")}>
        <X className="size-4" />
      </Base.Close>
    </Modal>
  );
}

interface ActionDialogProps extends Omit<DialogProps, "footer"> {
  action: string;
  danger?: boolean;
  disabled?: boolean;
  pending?: boolean;
  error?: unknown;
  onAction(): void;
}

/** Asks before one action, and stays open with the cause if that fails. Enter in a field confirms. */
export function ActionDialog({
  action,
  danger,
  disabled,
  pending,
  error,
  onAction,
  children,
  ...rest
}: ActionDialogProps) {
  const footer = (
    <>
      <Button onClick={rest.onClose}>{pending ? "Hide" : "Cancel"}</Button>
      <Button variant={danger ? "danger" : "primary"} disabled={disabled} busy={pending} onClick={onAction}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog {...rest} footer={footer}>
      <form
        className="contents"
        onSubmit={(event) => {
          event.preventDefault();
          if (!disabled && !pending) onAction();
        }}
      >
        {children}
      </form>
      {error != null && <ErrorNotice error={error} />}
    </Dialog>
  );
}
