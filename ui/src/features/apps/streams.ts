/** Reading and changing an app's streams, and following its syncs. */

import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { api, byId, DATA, ok, queryClient } from "@/api/client";
import type { Connection } from "@/api/connections";
import { isActive, runsQuery, useRunAction } from "@/api/runs";
import type { components } from "@/api/schema.gen";
import { useCanWrite } from "@/api/session";
import { toast, toastError } from "@/components/Toasts";

export type Stream = components["schemas"]["StreamState"];
type Choice = components["schemas"]["StreamChoice"];

export const streamsQuery = (id: number) =>
  queryOptions({
    queryKey: [DATA, "connections", id, "streams"],
    queryFn: ({ signal }) => ok(api.GET("/connections/{id}/streams", { ...byId(id), signal })),
  });

const show = (id: number) => (streams: Stream[]) => queryClient.setQueryData(streamsQuery(id).queryKey, streams);

export function useDiscover(id: number) {
  return useMutation({
    mutationFn: () => ok(api.POST("/connections/{id}/streams/discover", byId(id))),
    onSuccess: show(id),
  });
}

export const choose = (id: number, body: Choice[]) =>
  ok(api.PATCH("/connections/{id}/streams", { ...byId(id), body })).then(show(id));

/** Ticks show at once, and are saved in the order in which they were made. */
export function useTick(id: number) {
  const { queryKey } = streamsQuery(id);
  const mutationKey = ["tick", id];
  const save = useMutation({
    mutationKey,
    scope: { id: `tick ${id}` },
    mutationFn: (body: Choice[]) => ok(api.PATCH("/connections/{id}/streams", { ...byId(id), body })),
    onError: toastError,
    onSettled: () => queryClient.isMutating({ mutationKey }) === 1 && queryClient.invalidateQueries({ queryKey }),
  });
  return (streams: Stream[], chosen: boolean) => {
    const ids = new Set(streams.map((stream) => stream.id));
    void queryClient.cancelQueries({ queryKey });
    queryClient.setQueryData(queryKey, (all) => all?.map((it) => (ids.has(it.id) ? { ...it, chosen } : it)));
    save.mutate([...ids].map((stream) => ({ stream, chosen })));
  };
}

/** `run` is the sync under way, whether this page started it or a schedule did. */
export function useSync({ id, name }: Connection) {
  const runs = useQuery({
    ...runsQuery(),
    enabled: useCanWrite(),
    refetchInterval: ({ state }) => (state.data?.some(isActive) ? 1000 : 15_000),
  });
  const wanted = useRef<string[]>([]);
  // In the scope of the ticks, so that it waits for any that are still being saved.
  const submit = useMutation({
    scope: { id: `tick ${id}` },
    mutationFn: (streams: string[]) => ok(api.POST("/connections/{id}/sync", { ...byId(id), body: { streams } })),
  });
  const action = useRunAction(
    () => submit.mutateAsync(wanted.current),
    (run) => toast(run.outcome?.summary ?? `Synced ${name}`),
  );
  const other = runs.data?.findLast((run) => run.kind === "sync" && run.title === `Sync ${name}` && isActive(run));
  return {
    run: action.run ?? other,
    pending: action.pending || other !== undefined,
    error: action.error,
    /** With none, those that are chosen. */
    start(streams: string[] = []) {
      wanted.current = streams;
      action.start();
    },
  };
}

export type Sync = ReturnType<typeof useSync>;
