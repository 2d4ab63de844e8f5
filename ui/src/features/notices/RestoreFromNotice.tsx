/** The dialog that restores the version which a notice names. */

import { useQuery } from "@tanstack/react-query";
import { api, byId, DATA, ok } from "@/api/client";
import { datasetQuery } from "@/api/datasets";
import { Dialog } from "@/components/Dialog";
import { ErrorNotice } from "@/components/Notice";
import { RestoreDialog } from "@/features/datasets/RestoreDialog";

export function RestoreFromNotice({ id, number, onClose }: { id: number; number: number; onClose(): void }) {
  const dataset = useQuery(datasetQuery(id));
  const versions = useQuery({
    queryKey: [DATA, "restorable", id],
    queryFn: ({ signal }) => ok(api.GET("/datasets/{id}/versions", { ...byId(id), signal })),
  });
  const version = versions.data?.find((it) => it.number === number);
  if (dataset.data && version) return <RestoreDialog dataset={dataset.data} version={version} onClose={onClose} />;
  if (dataset.isPending || versions.isPending) return null;
  return (
    <Dialog title={`Restore version ${number}`} onClose={onClose}>
      <ErrorNotice error={dataset.error ?? versions.error ?? new Error("That version is no longer kept.")} />
    </Dialog>
  );
}
