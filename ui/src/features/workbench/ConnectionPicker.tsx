import { Cloud, Database, Plug } from "lucide-react";
import { useConnections } from "@/api/connections";
import { Select } from "@/components/Select";
import { useConnectorTitle } from "@/features/connections/marks";
import type { Draft } from "./drafts";

const TARN = 0;

/** Where a tab's SQL runs. A saved query always runs on Tarn's tables. */
export function ConnectionPicker({ draft, onChange }: { draft: Draft; onChange(connection?: number): void }) {
  const connections = useConnections(["database", "store"]);
  const titleOf = useConnectorTitle();
  if (draft.saved || (draft.connection === undefined && !connections.data?.length)) return null;
  return (
    <Select
      label="Run on"
      className="mr-1 max-w-44 shrink-0"
      placeholder={connections.isPending ? "Loading…" : "Connection unavailable"}
      value={draft.connection ?? TARN}
      options={[
        { value: TARN, label: "Tarn's tables", icon: Database },
        ...(connections.data ?? []).map(({ id, name, kind, family }) => ({
          value: id,
          label: name,
          icon: family === "store" ? Cloud : Plug,
          detail: titleOf(kind),
        })),
      ]}
      onChange={(id) => onChange(id === TARN ? undefined : id)}
    />
  );
}
