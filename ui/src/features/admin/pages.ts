/** The admin's screens, for their navigation and the palette. */

import { Archive, Gauge, HardDrive, KeyRound, ScrollText, Sparkles, UserRound, UsersRound } from "lucide-react";

export const ADMIN_PAGES = [
  { heading: "IAM", title: "Users", to: "/admin/users", icon: UserRound },
  { heading: "IAM", title: "Groups", to: "/admin/groups", icon: UsersRound },
  { heading: "IAM", title: "Access", to: "/admin/access", icon: KeyRound },
  { heading: "Activity", title: "Audit", to: "/admin/audit", icon: ScrollText },
  { heading: "Activity", title: "Running now", to: "/admin/activity", icon: Gauge },
  { heading: "System", title: "Storage", to: "/admin/storage", icon: HardDrive },
  { heading: "System", title: "Backups", to: "/admin/backups", icon: Archive },
  { heading: "System", title: "Models", to: "/admin/models", icon: Sparkles },
] as const;
