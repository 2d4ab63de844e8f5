/** Descriptions that a model drafted for a table and its columns. Each is marked until an editor accepts it. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Check, Sparkles, X } from "lucide-react";
import { useState } from "react";
import { useRights } from "@/api/catalog";
import { api, byId, DATA, ok, queryClient, refreshData } from "@/api/client";
import type { Schemas } from "@/api/saved";
import type { Dataset } from "@/api/types";
import { Button, IconButton } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Loaded } from "@/components/States";
import { plural } from "@/lib/format";
import { modelsQuery, WithModel } from "./models";
import { useStoppable } from "./stream";

type Generated = Schemas["GeneratedDescription"];

const generatedQuery = (id: number) => ({
  queryKey: [DATA, "generated", id],
  queryFn: () => ok(api.GET("/datasets/{id}/generated", byId(id))),
});

function Review({ dataset, onClose }: { dataset: Dataset; onClose(): void }) {
  const { id } = dataset;
  const { canEdit } = useRights(dataset);
  const query = useQuery(generatedQuery(id));
  const model = useQuery(modelsQuery).data?.[0];
  const request = useStoppable();
  const drafts = query.data ?? [];
  const show = (left: Generated[]) => queryClient.setQueryData(generatedQuery(id).queryKey, left);
  const generate = useMutation({
    mutationFn: () => ok(api.POST("/datasets/{id}/generated", { ...byId(id), signal: request.start() })),
    onSuccess: show,
  });
  const judge = useMutation({
    mutationFn({ accept, some }: { accept: boolean; some: Generated[] }) {
      const body = { accept, drafts: some.map(({ column, text }) => ({ column, text })) };
      return ok(api.PATCH("/datasets/{id}/generated", { ...byId(id), body }));
    },
    onSuccess(left) {
      show(left);
      void refreshData();
      if (left.length === 0) onClose();
    },
  });
  const footer = canEdit && (model || drafts.length > 0) && (
    <>
      {model && (
        <Button
          variant={drafts.length > 0 ? "ghost" : "primary"}
          icon={Sparkles}
          className={drafts.length > 0 ? "mr-auto" : undefined}
          busy={generate.isPending}
          onClick={() => generate.mutate()}
        >
          Draft what is missing
        </Button>
      )}
      {drafts.length > 0 && (
        <>
          <Button onClick={() => judge.mutate({ accept: false, some: drafts })}>Discard all</Button>
          <Button variant="primary" onClick={() => judge.mutate({ accept: true, some: drafts })}>
            Accept all
          </Button>
        </>
      )}
    </>
  );
  const error = judge.error ?? generate.error;
  return (
    <Dialog wide title={`Generated descriptions of ${dataset.name}`} footer={footer} onClose={onClose}>
      <Loaded query={query} what="the drafts">
        {() =>
          drafts.length === 0 ? (
            <WithModel>
              <p className="text-muted">
                The model {model?.name} drafts a description for the table and for each column that has none. It is sent
                the columns and, unless an admin forbids that, three rows. What people wrote is never changed.
              </p>
            </WithModel>
          ) : (
            <ul className="divide-y rounded-lg border">
              {drafts.map((draft) => (
                <li key={draft.column} className="flex items-center gap-2 py-1.5 pr-1.5 pl-3">
                  <span className="w-36 shrink-0 truncate font-medium">{draft.column || "The table"}</span>
                  <span className="min-w-0 grow text-muted wrap-anywhere">{draft.text}</span>
                  <Badge tone="accent">Generated</Badge>
                  {canEdit &&
                    [true, false].map((accept) => (
                      <IconButton
                        key={String(accept)}
                        icon={accept ? Check : X}
                        label={`${accept ? "Accept" : "Discard"} for ${draft.column || "the table"}`}
                        onClick={() => judge.mutate({ accept, some: [draft] })}
                      />
                    ))}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {error && <ErrorNotice error={error} />}
    </Dialog>
  );
}

export function GeneratedDescriptions({ dataset }: { dataset: Dataset }) {
  const [open, setOpen] = useState(false);
  const { canEdit } = useRights(dataset);
  const drafts = useQuery(generatedQuery(dataset.id)).data ?? [];
  const own = drafts.find(({ column }) => column === "");
  return (
    <>
      {own && (
        <p className="text-muted wrap-anywhere">
          <Badge tone="accent">Generated</Badge> {own.text}
        </p>
      )}
      {(canEdit || drafts.length > 0) && (
        <button type="button" className="link flex w-fit items-center gap-1 text-sm" onClick={() => setOpen(true)}>
          <Sparkles className="size-3!" />
          {drafts.length > 0 ? `Review ${plural(drafts.length, "generated description")}` : "Draft with a model"}
        </button>
      )}
      {open && <Review dataset={dataset} onClose={() => setOpen(false)} />}
    </>
  );
}
