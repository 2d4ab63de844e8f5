/** Takes files dropped anywhere in the window. On a table's page they update that table. */

import { useMatch, useNavigate } from "@tanstack/react-router";
import { FileUp } from "lucide-react";
import { useEffect, useState } from "react";
import { queryClient } from "@/api/client";
import { datasetQuery } from "@/api/datasets";
import { allows, useCanWrite } from "@/api/session";
import { toastError } from "@/components/Toasts";
import { useLatest } from "@/lib/hooks";
import { addFiles, transfers } from "./batch";
import { useTargetFolder } from "./folder";

export function FileDrop() {
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const [over, setOver] = useState(false);
  const importing = useMatch({ from: "/app/data/import", shouldThrow: false });
  const shownId = useMatch({ from: "/app/data/$id", shouldThrow: false })?.params.id;
  const shown = shownId === undefined ? undefined : queryClient.getQueryData(datasetQuery(shownId).queryKey);
  // A table that comes from a connection takes no files, so they become a table of their own.
  const updatable = shown && allows(shown.access, "edit") && shown.origin === "uploaded";
  const into = importing?.search.into ?? (updatable ? shown.name : undefined);
  const latest = useLatest({ into, canWrite, folder: useTargetFolder() });

  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    let depth = 0;
    const onFiles = (type: "dragenter" | "dragleave" | "dragover" | "drop", handle: (files: DataTransfer) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        // Otherwise the browser would leave Tarn to show the file.
        event.preventDefault();
        event.stopPropagation();
        if (latest.current.canWrite) handle(event.dataTransfer);
      };
      window.addEventListener(type, listener, options);
    };
    onFiles("dragenter", () => setOver(++depth > 0));
    onFiles("dragleave", () => setOver(--depth > 0));
    onFiles("dragover", () => undefined);
    onFiles("drop", ({ files, items }) => {
      depth = 0;
      setOver(false);
      if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
        return toastError("A folder can't be imported. Drop the files that are in it.");
      }
      const { into } = latest.current;
      addFiles([...files], into, latest.current.folder());
      void navigate({ to: "/data/import", search: { into } });
    });
    const warn = (event: Event) => transfers.get().some((transfer) => !transfer.error) && event.preventDefault();
    window.addEventListener("beforeunload", warn, options);
    return () => listening.abort();
  }, [latest, navigate]);

  if (!over) return null;
  return (
    <div className="pointer-events-none fixed inset-0 z-50 bg-surface/85 p-4 backdrop-blur-xs">
      <div className="flex h-full flex-col items-center justify-center gap-3 rounded-2xl border-2 border-dashed border-accent bg-accent-soft">
        <FileUp className="size-9 text-accent" />
        <p className="text-xl font-semibold">{into ? `Drop to update ${into}` : "Drop to import"}</p>
        <p className="text-muted">You will see a preview before anything is saved.</p>
      </div>
    </div>
  );
}
