/** Following runs. When one is seen to end, everything that it may have changed is fetched again. */

import { queryOptions, skipToken, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { toastError } from "@/components/Toasts";
import { api, byId, ok, queryClient, refreshData } from "./client";
import { ApiError, toProblem } from "./errors";
import type { Run } from "./types";

export function isActive(run: Run): boolean {
  return run.status === "queued" || run.status === "running";
}

const RUNS_KEY = ["runs"];

export const RUNS_PER_PAGE = 200;

/** The newest runs, or those older than the run `before`. */
export const runsQuery = (before?: number) =>
  queryOptions({
    queryKey: [...RUNS_KEY, before],
    async queryFn({ queryKey, signal }) {
      const watched = new Set(
        queryClient.getQueryData<Run[]>(queryKey)?.flatMap((run) => (isActive(run) ? run.id : [])),
      );
      const runs = await ok(api.GET("/runs", { params: { query: { before, limit: RUNS_PER_PAGE } }, signal }));
      if (runs.some((run) => watched.has(run.id) && !isActive(run))) void refreshData();
      return runs;
    },
    refetchInterval: (query) => (query.state.data?.some(isActive) ? 1000 : false),
  });

export function refreshRuns(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: RUNS_KEY });
}

const POLL_MS = 200;

async function fetchRun(id: number): Promise<Run> {
  const run = await ok(api.GET("/runs/{id}", byId(id)));
  if (!isActive(run)) await Promise.all([refreshData(), refreshRuns()]);
  return run;
}

export function useRun(id: number | undefined) {
  return useQuery({
    queryKey: ["run", id],
    queryFn: id === undefined ? skipToken : () => fetchRun(id),
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: ({ state }) => (state.data && isActive(state.data) ? POLL_MS : false),
    refetchIntervalInBackground: true,
  });
}

/**
 * A mutation that starts a run and lasts as long as the run does. It fails unless the run succeeds. `finish` is its
 * last step, which unlike `onSuccess` also happens when the component has gone.
 */
export function useRunAction(
  start: (force: boolean) => Promise<Run>,
  onSuccess?: (run: Run) => void,
  finish?: (run: Run) => Promise<void>,
) {
  const [run, setRun] = useState<Run>();
  const shown = useRef(true);
  useEffect(() => {
    shown.current = true;
    return () => {
      shown.current = false;
    };
  }, []);
  const mutation = useMutation({
    // Nothing else would tell a user who has hidden the dialog or left the page.
    onError: (error) => shown.current || toastError(error),
    async mutationFn(force: boolean) {
      setRun(undefined);
      let current = await start(force);
      void refreshRuns();
      do {
        setRun(current);
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        current = await fetchRun(current.id);
      } while (isActive(current));
      if (current.status !== "succeeded") {
        throw new ApiError(current.error ?? { code: "cancelled", message: "Cancelled. Nothing was changed." });
      }
      await finish?.(current);
      return current;
    },
  });
  return {
    start: () => mutation.mutate(false, { onSuccess }),
    /** For after the user has seen what depends on the change. */
    force: () => mutation.mutate(true, { onSuccess }),
    hasDependents: toProblem(mutation.error).code === "has_dependents",
    /** It failed before there was a run to record that. */
    refused: mutation.isError && run === undefined,
    reset: mutation.reset,
    pending: mutation.isPending,
    error: mutation.error,
    run: mutation.isPending ? run : undefined,
  };
}

export async function cancelRun(id: number): Promise<void> {
  await ok(api.POST("/runs/{id}/cancel", byId(id)));
  await refreshRuns();
}
