/** The one way to the server: typed by openapi.json, carrying the CSRF token, and noticing a lost session. */

import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { API_ROOT, BUILD } from "@/lib/address";
import { createStore } from "@/lib/store";
import { refusal, unreachable } from "./errors";
import type { paths } from "./schema.gen";
import type { Session } from "./types";
import { viewedUser } from "./viewAs";

export const queryClient = new QueryClient({
  defaultOptions: {
    // The browser's idea of being online says nothing about a server on the local network.
    queries: { retry: false, staleTime: 5000, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export const SESSION_KEY = ["session"];

/** Starts the key of every query whose answer a commit can change. */
export const DATA = "data";

export function refreshData(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: [DATA] });
}

/** Every request to the API carries these, however it is sent. */
export function requestHeaders(): Record<string, string> {
  return {
    "X-CSRF-Token": queryClient.getQueryData<Session>(SESSION_KEY)?.csrf_token ?? "",
    ...(viewedUser && { "X-Tarn-As": String(viewedUser.id) }),
  };
}

/** Shows the sign-in page in place, so that the user comes back to where they were. */
export function noticeStatus(status: number): void {
  if (status !== 401) return;
  queryClient.setQueryData<Session>(SESSION_KEY, (session) => session && { ...session, user: null });
}

/** Whether the server has become another release since this page loaded. */
export const isOutdated = createStore(false);

export const api = createClient<paths>({
  baseUrl: API_ROOT,
  async fetch(request) {
    for (const [name, value] of Object.entries(requestHeaders())) request.headers.set(name, value);
    // The session is always the real user's, who must be able to end it.
    if (request.url.endsWith("/api/v1/session")) request.headers.delete("X-Tarn-As");
    const response = await fetch(request).catch((error: unknown) => {
      throw request.signal.aborted ? error : unreachable();
    });
    noticeStatus(response.status);
    const build = response.headers.get("X-Tarn-Build");
    if (build && BUILD) isOutdated.set(build !== BUILD);
    return response;
  },
});

/** The body of a successful call; anything else is thrown as an `ApiError`. */
export async function ok<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call;
  if (!response.ok) throw refusal(response.status, error);
  return data as T;
}

export function byId<T extends number | string>(id: T) {
  return { params: { path: { id } } };
}
