/**
 * The files on their way in, and what the user has decided about each. A batch belongs to the table that it updates,
 * or to none. Finished uploads and decisions survive a reload; transfers survive only a change of screen.
 */

import { api, byId, noticeStatus, requestHeaders } from "@/api/client";
import { refusal, unreachable } from "@/api/errors";
import type { ImportRequest, Question, ReadOptions, Upload } from "@/api/types";
import { API_ROOT } from "@/lib/address";
import { createStore, newId, type Store, savedStore } from "@/lib/store";

export type Mode = NonNullable<ImportRequest["mode"]>;

export interface Choices {
  name?: string;
  mode?: Mode;
  key?: string[];
  note?: string;
  options?: ReadOptions;
  /** The added and missing columns that the user agreed to. Agreement covers those and no others. */
  allowedAdded?: string[];
  allowedMissing?: string[];
  /** Those that a replacement may drop although saved work reads them. */
  allowedDropped?: string[];
  /** Questions already answered, kept so that the answer stays in view and can be changed. */
  answered?: { columns: string[]; question: Question }[];
  /** The file is a workbook with other sheets, which the server keeps after the import. */
  moreSheets?: boolean;
  runId?: number;
  /** The files that the run was started with. */
  uploadIds?: string[];
  done?: boolean;
}

export interface Batch {
  /** In the order in which they were added. */
  uploads: (Upload & { order: number })[];
  together?: boolean;
  /** Keyed by job, whose id is that of its first file. */
  choices: Record<string, Choices>;
}

/** The files that will become one table. */
export interface Job {
  id: string;
  uploads: Upload[];
  choices: Choices;
}

export interface Transfer {
  id: string;
  into: string | undefined;
  folder: string | undefined;
  file: File;
  sent: number;
  error?: unknown;
  cancel(): void;
}

export const EMPTY_BATCH: Batch = { uploads: [], choices: {} };

export const transfers = createStore<Transfer[]>([]);

export function batchStore(into: string | undefined): Store<Batch> {
  return savedStore(`import.${into ?? ""}`, EMPTY_BATCH, "sessionStorage");
}

export function isTogether(batch: Batch, into: string | undefined): boolean {
  return batch.uploads.length > 1 && (batch.together ?? into !== undefined);
}

/** A job that has started keeps its files; a file added later never joins it. */
export function jobsOf(batch: Batch, into: string | undefined): Job[] {
  const jobs: Job[] = [];
  for (const upload of batch.uploads) {
    const choices = batch.choices[upload.id] ?? {};
    const open = choices.runId === undefined && isTogether(batch, into);
    const joined =
      jobs.find((job) => job.choices.runId !== undefined && job.choices.uploadIds?.includes(upload.id)) ??
      jobs.find((job) => job.choices.runId === undefined && open);
    if (joined) joined.uploads.push(upload);
    else jobs.push({ id: upload.id, uploads: [upload], choices });
  }
  return jobs;
}

export function choose(into: string | undefined, jobId: string, change: Choices): void {
  batchStore(into).update((batch) => ({
    ...batch,
    choices: { ...batch.choices, [jobId]: { ...batch.choices[jobId], ...change } },
  }));
}

export function startOver(into: string | undefined, jobId: string): void {
  batchStore(into).update((batch) => ({ ...batch, choices: { ...batch.choices, [jobId]: {} } }));
}

function forget(into: string | undefined, gone: Upload[]): void {
  batchStore(into).update((batch) => {
    const uploads = batch.uploads.filter(({ id }) => !gone.some((upload) => upload.id === id));
    return uploads.length > 0 ? { ...batch, uploads } : EMPTY_BATCH;
  });
}

export function discard(into: string | undefined, uploads: Upload[]): void {
  forget(into, uploads);
  // The server sweeps abandoned uploads, so a failure here loses nothing.
  for (const { id } of uploads) api.DELETE("/uploads/{id}", byId(id)).catch(() => undefined);
}

export function forgetFinished(into: string | undefined): void {
  forget(
    into,
    jobsOf(batchStore(into).get(), into).flatMap((job) => (job.choices.done ? job.uploads : [])),
  );
}

let lastOrder = 0;

/** Uses XMLHttpRequest because fetch reports no progress for an upload. */
function send(file: File, into: string | undefined, folder: string | undefined): void {
  const id = newId();
  lastOrder = Math.max(lastOrder + 1, Date.now());
  const order = lastOrder;
  const request = new XMLHttpRequest();
  const change = (part: Partial<Transfer>) =>
    transfers.update((all) => all.map((one) => (one.id === id ? { ...one, ...part } : one)));
  const remove = () => transfers.update((all) => all.filter((one) => one.id !== id));
  const cancel = () => {
    request.abort();
    remove();
  };
  request.open("POST", `${API_ROOT}/uploads?name=${encodeURIComponent(file.name)}`);
  for (const [name, value] of Object.entries(requestHeaders())) request.setRequestHeader(name, value);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.responseType = "json";
  request.upload.onprogress = (event) => change({ sent: event.loaded });
  request.onerror = () => change({ error: unreachable() });
  request.onload = () => {
    noticeStatus(request.status);
    if (request.status >= 300) return change({ error: refusal(request.status, request.response) });
    const upload = { ...(request.response as Upload), order };
    if (folder) upload.suggested_name = `${folder}.${upload.suggested_name}`;
    batchStore(into).update((batch) => ({
      ...batch,
      uploads: [...batch.uploads, upload].sort((a, b) => a.order - b.order),
    }));
    remove();
  };
  transfers.update((all) => [...all, { id, into, folder, file, sent: 0, cancel }]);
  request.send(file);
}

export function addFiles(files: File[], into: string | undefined, folder?: string): void {
  forgetFinished(into);
  for (const file of files) send(file, into, folder);
}

export function addPasted(text: string, into: string | undefined, folder?: string): void {
  addFiles([new File([text], "pasted.txt")], into, folder);
}
