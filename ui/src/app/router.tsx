/** Every address. Screens load when first visited; all but the links that create a password need a session. */

import { createRootRoute, createRoute, createRouter, lazyRouteComponent, redirect } from "@tanstack/react-router";
import { Failed, Loading } from "@/components/States";
import type { Filters as AuditFilters } from "@/features/admin/AuditFilters";
import { SetPasswordPage, SetupPage } from "@/features/auth/pages";
import { AfterSignIn } from "@/features/auth/SignInPage";
import { parseFilters } from "@/features/catalog/filters";
import { NEW } from "@/features/saved/kinds";
import { PREFIX } from "@/lib/address";
import { NotFound, Root, SignedIn } from "./Root";

const text = (value: unknown) => (typeof value === "string" || typeof value === "number" ? String(value) : undefined);
const integer = (value: unknown) => (Number.isInteger(value) ? (value as number) : undefined);

const savedId = {
  parse: ({ id }: { id: string }) => ({ id: id === "new" ? NEW : Number(id) }),
  stringify: ({ id }: { id: number }) => ({ id: id === NEW ? "new" : String(id) }),
};

const root = createRootRoute({ component: Root });
const setup = createRoute({ getParentRoute: () => root, path: "/setup", component: SetupPage });
const setPassword = createRoute({ getParentRoute: () => root, path: "/set-password", component: SetPasswordPage });
const app = createRoute({ getParentRoute: () => root, id: "app", component: SignedIn });
const getParentRoute = () => app;

const admin = createRoute({
  getParentRoute,
  path: "/admin",
  component: lazyRouteComponent(() => import("@/features/admin/AdminLayout"), "AdminLayout"),
});

const adminScreens = [
  createRoute({
    getParentRoute: () => admin,
    path: "/models",
    component: lazyRouteComponent(() => import("@/features/assistant/ModelsPage"), "ModelsPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/activity",
    component: lazyRouteComponent(() => import("@/features/admin/system/ActivityPage"), "ActivityPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/storage",
    component: lazyRouteComponent(() => import("@/features/admin/system/StoragePage"), "StoragePage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/backups",
    component: lazyRouteComponent(() => import("@/features/admin/system/BackupsPage"), "BackupsPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/users",
    validateSearch: (search): { user?: number } => ({ user: integer(search.user) }),
    component: lazyRouteComponent(() => import("@/features/admin/UsersPage"), "UsersPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/groups",
    validateSearch: (search): { group?: number } => ({ group: integer(search.group) }),
    component: lazyRouteComponent(() => import("@/features/admin/GroupsPage"), "GroupsPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/access",
    validateSearch: (search): { object?: string } => ({ object: text(search.object) }),
    component: lazyRouteComponent(() => import("@/features/admin/AccessPage"), "AccessPage"),
  }),
  createRoute({
    getParentRoute: () => admin,
    path: "/audit",
    validateSearch: (search): AuditFilters & { before?: number } => ({
      q: text(search.q),
      actor: text(search.actor),
      action: text(search.action),
      from: text(search.from),
      to: text(search.to),
      before: integer(search.before),
    }),
    component: lazyRouteComponent(() => import("@/features/admin/AuditPage"), "AuditPage"),
  }),
] as const;

const catalog = createRoute({
  getParentRoute,
  id: "catalog",
  component: lazyRouteComponent(() => import("@/features/catalog/CatalogFrame"), "CatalogFrame"),
});
const catalogScreens = [
  createRoute({
    getParentRoute: () => catalog,
    path: "/data/flows",
    component: lazyRouteComponent(() => import("@/features/saved/ListPages"), "FlowsPage"),
  }),
  createRoute({
    getParentRoute: () => catalog,
    path: "/data/metrics",
    component: lazyRouteComponent(() => import("@/features/saved/ListPages"), "MetricsPage"),
  }),
  createRoute({
    getParentRoute: () => catalog,
    path: "/data",
    validateSearch: parseFilters,
    component: lazyRouteComponent(() => import("@/features/catalog/CatalogPage"), "CatalogPage"),
  }),
  createRoute({
    getParentRoute: () => catalog,
    path: "/data/glossary",
    validateSearch: (search): { term?: number } => ({ term: integer(search.term) }),
    component: lazyRouteComponent(() => import("@/features/glossary/GlossaryPage"), "GlossaryPage"),
  }),
  createRoute({
    getParentRoute: () => catalog,
    path: "/data/trash",
    component: lazyRouteComponent(() => import("@/features/datasets/TrashPage"), "TrashPage"),
  }),
] as const;

const screens = [
  createRoute({
    getParentRoute,
    path: "/",
    beforeLoad() {
      throw redirect({ to: "/data", replace: true });
    },
  }),
  catalog.addChildren(catalogScreens),
  createRoute({
    getParentRoute,
    path: "/data/flows/$id",
    params: savedId,
    validateSearch: (search): { table?: string } => ({ table: text(search.table) }),
    component: lazyRouteComponent(() => import("@/features/prep/FlowPage"), "FlowPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/data/metrics/$id",
    params: savedId,
    validateSearch: (search): { table?: string } => ({ table: text(search.table) }),
    component: lazyRouteComponent(() => import("@/features/metrics/MetricSetPage"), "MetricSetPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/workflows",
    validateSearch: (search): { folder?: string } => ({ folder: text(search.folder) }),
    component: lazyRouteComponent(() => import("@/features/saved/ListPages"), "WorkflowsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/workflows/$id",
    params: savedId,
    component: lazyRouteComponent(() => import("@/features/workflows/WorkflowPage"), "WorkflowPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/agents",
    component: lazyRouteComponent(() => import("@/features/saved/ListPages"), "AgentsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/agents/$id",
    params: savedId,
    validateSearch: (search): { chat?: number } => ({ chat: integer(search.chat) }),
    component: lazyRouteComponent(() => import("@/features/assistant/AgentPage"), "AgentPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/dashboards",
    component: lazyRouteComponent(() => import("@/features/saved/ListPages"), "DashboardsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/dashboards/$id",
    params: savedId,
    component: lazyRouteComponent(() => import("@/features/dashboards/DashboardPage"), "DashboardPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/data/$id",
    params: { parse: ({ id }) => ({ id: Number(id) }), stringify: ({ id }) => ({ id: String(id) }) },
    validateSearch: (search): { tab?: string; column?: string } => ({
      tab: text(search.tab),
      column: text(search.column),
    }),
    component: lazyRouteComponent(() => import("@/features/datasets/DatasetPage"), "DatasetPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/data/import",
    validateSearch: (search): { into?: string } => ({ into: text(search.into) }),
    component: lazyRouteComponent(() => import("@/features/import/ImportPage"), "ImportPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/workbench",
    validateSearch: (search): { tab?: string; saved?: number } => ({
      tab: text(search.tab),
      saved: integer(search.saved),
    }),
    component: lazyRouteComponent(() => import("@/features/workbench/WorkbenchPage"), "WorkbenchPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/queries/$id",
    params: { parse: ({ id }) => ({ id: Number(id) }), stringify: ({ id }) => ({ id: String(id) }) },
    component: lazyRouteComponent(() => import("@/features/workbench/OpenSaved"), "OpenSaved"),
  }),
  createRoute({
    getParentRoute,
    path: "/workbench/engine",
    component: lazyRouteComponent(() => import("@/engine/EngineCheckPage"), "EngineCheckPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations",
    component: lazyRouteComponent(() => import("@/features/connections/ConnectionsPage"), "ConnectionsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations/new",
    validateSearch: (search): { kind?: string; preset?: string } => ({
      kind: text(search.kind),
      preset: text(search.preset),
    }),
    component: lazyRouteComponent(() => import("@/features/connections/AddPage"), "AddPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations/apps",
    component: lazyRouteComponent(() => import("@/features/apps/AppsPage"), "AppsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations/apps/new",
    validateSearch: (search): { kind?: string } => ({ kind: text(search.kind) }),
    component: lazyRouteComponent(() => import("@/features/apps/AddAppPage"), "AddAppPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations/apps/$id",
    params: { parse: ({ id }) => ({ id: Number(id) }), stringify: ({ id }) => ({ id: String(id) }) },
    validateSearch: (search): { edit?: true } => ({ edit: search.edit === true || undefined }),
    component: lazyRouteComponent(() => import("@/features/apps/AppPage"), "AppPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/integrations/$id",
    params: { parse: ({ id }) => ({ id: Number(id) }), stringify: ({ id }) => ({ id: String(id) }) },
    validateSearch: (search): { edit?: true } => ({ edit: search.edit === true || undefined }),
    component: lazyRouteComponent(() => import("@/features/connections/ConnectionPage"), "ConnectionPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/runs",
    validateSearch: (search): { tab?: string; run?: number; before?: number } => ({
      tab: text(search.tab),
      run: integer(search.run),
      before: integer(search.before),
    }),
    component: lazyRouteComponent(() => import("@/features/runs/RunsPage"), "RunsPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/account",
    validateSearch: (search): { tab?: string } => ({ tab: text(search.tab) }),
    component: lazyRouteComponent(() => import("@/features/account/AccountPage"), "AccountPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/manual",
    beforeLoad() {
      throw redirect({ to: "/manual/$page", params: { page: "files" }, replace: true });
    },
  }),
  createRoute({
    getParentRoute,
    path: "/manual/$page",
    component: lazyRouteComponent(() => import("@/features/manual/ManualPage"), "ManualPage"),
  }),
  admin.addChildren(adminScreens),
  createRoute({ getParentRoute, path: "/sign-in", component: AfterSignIn }),
  createRoute({ getParentRoute, path: "$", component: NotFound }),
] as const;

export const router = createRouter({
  routeTree: root.addChildren([setup, setPassword, app.addChildren(screens)]),
  basepath: PREFIX || "/",
  defaultPreload: "intent",
  defaultPendingMs: 150,
  defaultPendingMinMs: 0,
  defaultPendingComponent: () => <Loading what="this page" />,
  defaultErrorComponent: ({ error }) => <Failed what="this page" error={error} onRetry={() => location.reload()} />,
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
