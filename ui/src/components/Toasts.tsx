/** Passing messages about an action that has no place of its own to report. */

import { Toast } from "@base-ui/react/toast";
import { CircleAlert, CircleCheck, X } from "lucide-react";
import { toProblem } from "@/api/errors";
import { writeClipboard } from "@/lib/clipboard";

const manager = Toast.createToastManager();

export function toast(title: string, action?: { label: string; run(): void }): void {
  const onClick = () => {
    manager.close(id);
    action?.run();
  };
  const id: string = manager.add({
    title,
    timeout: action ? 8000 : 3000,
    actionProps: action && { children: action.label, onClick },
  });
}

export function toastError(error: unknown): void {
  const { message, hint } = toProblem(error);
  manager.add({ title: message, description: hint, type: "error", timeout: 10_000 });
}

export function copyText(text: string, what: string): void {
  writeClipboard(text).then(() => toast(`Copied ${what}`), toastError);
}

function List() {
  return Toast.useToastManager().toasts.map((item) => (
    <Toast.Root key={item.id} toast={item} className="popup flex gap-2 py-2 pr-2 pl-3 data-limited:hidden">
      {item.type === "error" ? (
        <CircleAlert className="mt-0.5 size-4 text-danger" />
      ) : (
        <CircleCheck className="mt-0.5 size-4 text-success" />
      )}
      <div className="min-w-0 grow wrap-anywhere">
        <Toast.Title className="font-medium" />
        <Toast.Description className="text-muted" />
      </div>
      <Toast.Action className="link mx-1 shrink-0 self-start" />
      <Toast.Close aria-label="Dismiss" className="grid size-5 place-items-center rounded text-faint hover:bg-hover">
        <X />
      </Toast.Close>
    </Toast.Root>
  ));
}

export function Toasts() {
  return (
    <Toast.Provider toastManager={manager}>
      <Toast.Portal>
        <Toast.Viewport className="fixed bottom-14 left-1/2 z-50 flex max-w-md -translate-x-1/2 flex-col-reverse items-center gap-2">
          <List />
        </Toast.Viewport>
      </Toast.Portal>
    </Toast.Provider>
  );
}
