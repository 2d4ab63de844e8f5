/** The user's notices, behind a bell that counts the unread. Closing it marks those that it showed as read. */

import { Popover } from "@base-ui/react/popover";
import { useQuery } from "@tanstack/react-query";
import { Bell, CircleAlert, History, Info } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { api, byId, DATA, ok } from "@/api/client";
import type { components } from "@/api/schema.gen";
import { useCanWrite } from "@/api/session";
import { viewedUser } from "@/api/viewAs";
import { Button, buttonClass } from "@/components/Button";
import { Empty, Loaded } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { ObjectLink } from "@/features/lineage/objects";
import { cx } from "@/lib/cx";

type Notice = components["schemas"]["Notice"];

const Restore = lazy(async () => ({ default: (await import("./RestoreFromNotice")).RestoreFromNotice }));

interface ItemProps {
  notice: Notice;
  onOpen(): void;
  onRestore(number: number): void;
}

function Item({ notice: { about, at, title, body, is_problem, read, restore_version }, onOpen, onRestore }: ItemProps) {
  const canWrite = useCanWrite();
  const Icon = is_problem ? CircleAlert : Info;
  return (
    <li className={cx("flex gap-2.5 border-b border-line-soft px-3 py-2.5 last:border-0", !read && "bg-accent-soft")}>
      <Icon className={cx("mt-0.5 size-4", is_problem ? "text-danger" : "text-muted")} />
      <div className="flex min-w-0 grow flex-col items-start gap-0.5 wrap-anywhere">
        {about ? (
          <ObjectLink
            object={{ ...about, name: "" }}
            className="rounded-sm font-medium hover:underline"
            onClick={onOpen}
          >
            {title}
          </ObjectLink>
        ) : (
          <span className="font-medium">{title}</span>
        )}
        {body && <p className="whitespace-pre-wrap text-muted">{body}</p>}
        {restore_version !== null && canWrite && (
          <Button icon={History} className="my-1" onClick={() => onRestore(restore_version)}>
            Restore version {restore_version}
          </Button>
        )}
        <span className="text-sm text-muted">
          {!read && "New · "}
          <When time={at} />
        </span>
      </div>
    </li>
  );
}

export function Inbox() {
  const [open, setOpen] = useState(false);
  const [restoring, setRestoring] = useState<{ id: number; number: number }>();
  const notices = useQuery({
    queryKey: [DATA, "notices"],
    queryFn: ({ signal }) => ok(api.GET("/notices", { signal })),
    refetchInterval: 30_000,
  });
  const unread = notices.data?.filter(({ read }) => !read) ?? [];
  const toggle = (next: boolean) => {
    setOpen(next);
    if (next) void notices.refetch();
    else if (unread[0] && notices.isSuccess && !viewedUser) {
      ok(api.POST("/notices/{id}/read", byId(unread[0].id))).then(() => notices.refetch(), toastError);
    }
  };
  return (
    <Popover.Root open={open} onOpenChange={toggle}>
      <Popover.Trigger
        aria-label={unread.length > 0 ? `Inbox, ${unread.length} unread` : "Inbox"}
        className={cx(buttonClass("ghost"), "relative w-7 px-0!")}
      >
        <Bell className="size-4" />
        {unread.length > 0 && (
          <span
            className={cx(
              "absolute -top-0.5 left-3.5 min-w-4 rounded-full px-1 text-xs leading-4 text-on-accent",
              unread.some(({ is_problem }) => is_problem) ? "bg-danger" : "bg-accent",
            )}
          >
            {unread.length > 9 ? "9+" : unread.length}
          </span>
        )}
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Positioner align="end" sideOffset={4} className="z-40">
          <Popover.Popup className="popup flex max-h-[min(var(--available-height),32rem)] w-100 flex-col overflow-hidden">
            <Popover.Title className="shrink-0 border-b px-3 py-2 font-semibold">Inbox</Popover.Title>
            <Loaded query={notices} what="your notices">
              {(items) =>
                items.length === 0 ? (
                  <Empty icon={Bell} title="No notices">
                    You hear here when your connections, syncs or schedules fail or recover, and when a crawl finds
                    changes.
                  </Empty>
                ) : (
                  <ul aria-label="Notices" className="overflow-y-auto">
                    {items.map((notice) => (
                      <Item
                        key={notice.id}
                        notice={notice}
                        onOpen={() => toggle(false)}
                        onRestore={(number) => {
                          toggle(false);
                          if (notice.about) setRestoring({ id: notice.about.id, number });
                        }}
                      />
                    ))}
                  </ul>
                )
              }
            </Loaded>
          </Popover.Popup>
        </Popover.Positioner>
      </Popover.Portal>
      <Suspense>{restoring && <Restore {...restoring} onClose={() => setRestoring(undefined)} />}</Suspense>
    </Popover.Root>
  );
}
