/**
 * Who is signed in, and what the instance says about itself. A page serves one identity: when that changes, the tab's
 * state is dropped and the page loads afresh, so no data, draft or result reaches the next one.
 */

import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";
import { forgetTableFiles } from "@/engine/forget";
import { PREFIX } from "@/lib/address";
import { api, ok, queryClient, SESSION_KEY } from "./client";
import type { AccessLevel, Session, User } from "./types";
import { VIEW_AS_KEY, viewedUser } from "./viewAs";

const TAB_USER_KEY = "tarn.user";

/** Tabs share one cookie, so each tells the others when it has changed. */
const otherTabs = new BroadcastChannel("tarn.session");
otherTabs.onmessage = () => void queryClient.invalidateQueries({ queryKey: SESSION_KEY });

// The back button could otherwise revive a page of the identity before, memory and all.
addEventListener("pageshow", (event) => event.persisted && location.reload());

/** Never settles, so that nothing more is drawn for the identity that is leaving. */
async function restart(path?: string, viewing?: User): Promise<never> {
  forgetTableFiles();
  const admin = String(queryClient.getQueryData<Session>(SESSION_KEY)?.user?.id);
  const reset = () => {
    sessionStorage.clear();
    if (!viewing) return;
    sessionStorage.setItem(TAB_USER_KEY, admin);
    sessionStorage.setItem(VIEW_AS_KEY, JSON.stringify(viewing));
  };
  reset();
  // The page runs on until the next one arrives, and may save more meanwhile.
  addEventListener("pagehide", reset);
  if (path) location.assign(PREFIX + path);
  else location.reload();
  return new Promise(() => {});
}

async function adopt(session: Session, path?: string): Promise<Session> {
  const { user } = session;
  if (!user) return session;
  const before = sessionStorage.getItem(TAB_USER_KEY);
  if ((before !== null && before !== String(user.id)) || (viewedUser && user.role !== "admin")) await restart(path);
  sessionStorage.setItem(TAB_USER_KEY, String(user.id));
  return session;
}

export const sessionQuery = queryOptions({
  queryKey: SESSION_KEY,
  queryFn: async () => adopt(await ok(api.GET("/session"))),
});

export function useSession(): Session {
  return useSuspenseQuery(sessionQuery).data;
}

const NOBODY: User = { id: 0, name: "", role: "viewer" };

/**
 * Whose rights apply: the viewed user's while an admin views Tarn as them. For screens inside the shell, which can
 * render once more between a session's end and their removal.
 */
export function useUser(): User {
  const { user } = useSession();
  return viewedUser ?? user ?? NOBODY;
}

/** Whether to offer changes at all. */
export function useCanWrite(): boolean {
  return useUser().role !== "viewer" && !viewedUser;
}

/** Whether to offer a change that needs this level on an object. */
export function allows(access: AccessLevel | null | undefined, needed: "edit" | "own"): boolean {
  return !viewedUser && (access === "own" || access === needed);
}

/** Takes up a new or renewed session. If it is another user's, the page reloads, at `path` if given. */
export async function startSession(session: Session, path?: string): Promise<void> {
  otherTabs.postMessage(null);
  await adopt(session, path);
  queryClient.setQueryData(SESSION_KEY, session);
  void queryClient.invalidateQueries({ predicate: (query) => query.queryKey[0] !== SESSION_KEY[0] });
}

export async function signOut(): Promise<void> {
  await ok(api.DELETE("/session"));
  otherTabs.postMessage(null);
  await restart("/");
}

export function viewAs({ id, name, role }: User, path = "/data"): void {
  void restart(path, { id, name, role });
}

export function stopViewing(): void {
  void restart("/admin/users");
}
