/** The bar above every signed-in screen, and the commands that work everywhere. */

import { useQuery } from "@tanstack/react-query";
import { Link, Outlet, useNavigate } from "@tanstack/react-router";
import {
  BookOpen,
  ChevronDown,
  Keyboard,
  LogOut,
  Plug,
  Search,
  ShieldCheck,
  Trash2,
  Upload,
  UserRound,
} from "lucide-react";
import { useState } from "react";
import { isActive, runsQuery } from "@/api/runs";
import { signOut, stopViewing, useCanWrite, useSession, useUser } from "@/api/session";
import { viewedUser } from "@/api/viewAs";
import { Palette } from "@/commands/Palette";
import { type Command, useCommands, useShortcuts } from "@/commands/registry";
import { ShortcutList } from "@/commands/ShortcutList";
import { Button, IconButton } from "@/components/Button";
import { Keys } from "@/components/Keys";
import { Logo } from "@/components/Logo";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "@/components/Menu";
import { Spinner } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { EngineStarting } from "@/engine/EngineStarting";
import { ADMIN_PAGES } from "@/features/admin/pages";
import { ViewAsBanner } from "@/features/admin/ViewAsBanner";
import { FileDrop } from "@/features/import/FileDrop";
import { Inbox } from "@/features/notices/Inbox";
import { addressOf, NEW, SAVED_KINDS } from "@/features/saved/kinds";
import { useStore } from "@/lib/store";
import { SECTIONS } from "./sections";
import { THEMES, themeStore } from "./theme";
import { Upgraded } from "./Upgraded";

const ADMIN = { title: "Admin", to: "/admin", icon: ShieldCheck, keys: "g m" } as const;

const leave = () => void signOut().catch(toastError);

function UserMenu() {
  const { name, role } = useUser();
  const { version } = useSession();
  const navigate = useNavigate();
  const trigger = (
    <Button variant="ghost" className="pr-1.5! pl-1!">
      <span
        aria-hidden
        className="grid size-5.5 place-items-center rounded-full bg-accent-soft text-xs font-semibold text-accent uppercase"
      >
        {[...name][0]}
      </span>
      <span className="sr-only">Account menu:</span>
      <span className="max-w-32 truncate">{name}</span>
      <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <div className="flex justify-between gap-4 px-2 py-1 text-sm text-faint">
        <span className="capitalize">{role}</span>
        <span>Tarn {version}</span>
      </div>
      <MenuItem icon={UserRound} onClick={() => void navigate({ to: "/account" })}>
        Account, tokens and secrets
      </MenuItem>
      <MenuItem icon={BookOpen} onClick={() => void navigate({ to: "/manual" })}>
        Manual
      </MenuItem>
      <MenuSeparator />
      <MenuChoices value={useStore(themeStore)} options={THEMES} onChange={themeStore.set} />
      <MenuSeparator />
      <MenuItem icon={LogOut} onClick={leave}>
        Sign out
      </MenuItem>
    </Menu>
  );
}

export function Shell() {
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const [open, setOpen] = useState<"palette" | "shortcuts">();
  const { role } = useUser();
  const isAdmin = role === "admin";
  const busy = useQuery({ ...runsQuery(), enabled: role !== "viewer" }).data?.some(isActive);
  const sections = [
    ...SECTIONS.filter((section) => role !== "viewer" || !section.writersOnly),
    ...(isAdmin ? [ADMIN] : []),
  ];

  const writing: Command[] = [
    {
      group: "Go to",
      title: "Import data",
      icon: Upload,
      keys: "g i",
      run: () => void navigate({ to: "/data/import" }),
    },
    { group: "Go to", title: "Add connection", icon: Plug, run: () => void navigate({ to: "/integrations/new" }) },
    ...(["flow", "workflow", "metrics", "dashboard"] as const).map((kind) => ({
      group: "Create",
      title: `Create a ${SAVED_KINDS[kind].noun}`,
      icon: SAVED_KINDS[kind].icon,
      keys: `c ${kind[0]}`,
      run: () => void navigate(addressOf(kind, NEW)),
    })),
    { group: "Go to", title: "Trash", icon: Trash2, keys: "g t", run: () => void navigate({ to: "/data/trash" }) },
  ];
  useShortcuts();
  useCommands([
    ...sections.map(({ title, icon, keys, to }) => ({
      group: "Go to",
      title,
      icon,
      keys,
      run: () => void navigate({ to }),
    })),
    ...[SAVED_KINDS.flow, SAVED_KINDS.metrics].map(({ title, icon, list }) => ({
      group: "Go to",
      title,
      icon,
      run: () => void navigate({ to: list }),
    })),
    ...(canWrite ? writing : []),
    ...(isAdmin ? ADMIN_PAGES : []).map(({ title, icon, to }) => ({
      group: "Go to",
      title: `Admin: ${title}`,
      icon,
      run: () => void navigate({ to }),
    })),
    ...(viewedUser ? [{ group: "General", title: `Stop viewing as ${viewedUser.name}`, run: stopViewing }] : []),
    {
      group: "Go to",
      title: "Account, tokens and secrets",
      icon: UserRound,
      keys: "g a",
      run: () => void navigate({ to: "/account" }),
    },
    {
      group: "General",
      title: "Search tables and commands",
      keys: "mod+k",
      disabled: open === "palette",
      run: () => setOpen("palette"),
    },
    {
      group: "General",
      title: "Manual and help",
      icon: BookOpen,
      keys: "g h",
      run: () => void navigate({ to: "/manual" }),
    },
    { group: "General", title: "Keyboard shortcuts", icon: Keyboard, keys: "?", run: () => setOpen("shortcuts") },
    ...THEMES.map(({ value, label, icon }) => ({
      group: "General",
      title: label,
      icon,
      run: () => themeStore.set(value),
    })),
    { group: "General", title: "Sign out", icon: LogOut, run: leave },
  ]);

  return (
    <div className="flex h-full min-w-3xl flex-col">
      <Upgraded />
      {viewedUser && <ViewAsBanner user={viewedUser} />}
      <header className="flex h-11 shrink-0 items-center gap-1 border-b bg-surface px-3 print:hidden">
        <Link to="/data" className="mr-4 flex items-center gap-2 rounded-md text-lg font-semibold tracking-tight">
          <Logo />
          Tarn
        </Link>
        <nav aria-label="Main" className="flex grow gap-0.5">
          {sections.map(({ title, to, icon: Icon }) => (
            <Link
              key={to}
              to={to}
              className="flex h-7 items-center gap-1.5 rounded-md px-2.5 font-medium whitespace-nowrap text-muted hover:bg-hover hover:text-ink data-[status=active]:bg-accent-soft data-[status=active]:text-accent"
            >
              {to === "/runs" && busy ? <Spinner /> : <Icon className="max-[90rem]:hidden" />}
              {title}
            </Link>
          ))}
        </nav>
        <EngineStarting />
        <button
          type="button"
          className="mr-1 flex h-7 w-60 min-w-28 items-center gap-2 rounded-md border bg-canvas pr-1 pl-2 text-muted hover:border-line-strong"
          onClick={() => setOpen("palette")}
        >
          <Search />
          <span className="grow text-left">Search</span>
          <Keys keys="mod+k" />
        </button>
        <Inbox />
        <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => setOpen("shortcuts")} />
        <UserMenu />
      </header>
      <main className="flex min-h-0 grow flex-col">
        <Outlet />
      </main>
      <FileDrop />
      {open === "palette" && <Palette onClose={() => setOpen(undefined)} />}
      {open === "shortcuts" && <ShortcutList onClose={() => setOpen(undefined)} />}
    </div>
  );
}
