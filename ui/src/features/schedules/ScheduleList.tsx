/** The schedules of everything that the user can read. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { CalendarClock, Pause, Pencil, Play } from "lucide-react";
import { useState } from "react";
import { api, DATA, ok } from "@/api/client";
import { connectionsQuery } from "@/api/connections";
import { datasetsQuery } from "@/api/datasets";
import { allows } from "@/api/session";
import { IconButton } from "@/components/Button";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Empty, Loaded } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { KINDS, ObjectLink } from "@/features/lineage/objects";
import { isSavedKind } from "@/features/saved/kinds";
import { LastRun, NextRun, TimingText } from "./parts";
import { ScheduleDialog } from "./ScheduleDialog";
import { type Schedule, saveSchedule, useSchedules } from "./schedules";

export function ScheduleList() {
  const schedules = useSchedules();
  const [tables, connections] = [useQuery(datasetsQuery).data, useQuery(connectionsQuery).data];
  const saved = useQuery({
    queryKey: [DATA, "saved"],
    queryFn: ({ signal }) => ok(api.GET("/saved", { signal })),
  }).data;
  const [editing, setEditing] = useState<Schedule>();
  const pause = useMutation({
    mutationFn: (schedule: Schedule) => saveSchedule(schedule.object, { ...schedule, paused: !schedule.paused }),
    onError: toastError,
  });
  const isApp = (id: number) => connections?.some((it) => it.id === id && it.family === "app");
  const owns = ({ object }: Schedule) =>
    allows(
      (isSavedKind(object.kind) ? saved : object.kind === "connection" ? connections : tables)?.find(
        ({ id }) => id === object.id,
      )?.access,
      "own",
    );

  const columns: ListColumn<Schedule>[] = [
    {
      title: "Name",
      width: "minmax(0,2fr)",
      sortBy: ({ object }) => object.name,
      cell({ object }) {
        const Icon = KINDS[object.kind].icon;
        return (
          <>
            <Icon className="text-faint" />
            <ObjectLink object={object} className={ROW_TARGET}>
              {object.name}
            </ObjectLink>
            <span className="text-sm text-faint">
              {object.kind === "connection"
                ? isApp(object.id)
                  ? "Sync"
                  : "Crawl"
                : isSavedKind(object.kind)
                  ? KINDS[object.kind].label
                  : "Refresh"}
            </span>
          </>
        );
      },
    },
    {
      title: "When",
      width: "minmax(0,2fr)",
      cell: (it) => (
        <span className="truncate">
          <TimingText schedule={it} />
        </span>
      ),
    },
    {
      title: "Next run",
      width: "110px",
      sortBy: (it) => (!it.paused && it.next_at) || "never",
      cell: (it) => <NextRun schedule={it} />,
    },
    {
      title: "Last run",
      width: "minmax(0,2fr)",
      cell: (it) => (
        <>
          <LastRun schedule={it} linked={owns(it)} />
          {it.failure && <Clipped className="relative">{it.failure}</Clipped>}
        </>
      ),
    },
    {
      title: "Actions",
      hideTitle: true,
      width: "56px",
      cell: (it) =>
        owns(it) && (
          <span className="relative flex">
            <IconButton
              icon={it.paused ? Play : Pause}
              label={`${it.paused ? "Resume" : "Pause"} ${it.object.name}`}
              onClick={() => pause.mutate(it)}
            />
            <IconButton icon={Pencil} label={`Edit the schedule of ${it.object.name}`} onClick={() => setEditing(it)} />
          </span>
        ),
    },
  ];
  return (
    <>
      <Loaded query={schedules} what="the schedules">
        {(items) =>
          items.length === 0 ? (
            <Empty icon={CalendarClock} title="Nothing is scheduled">
              Set a schedule on the page of an imported table, a connection, a flow, a workflow or a dashboard.
            </Empty>
          ) : (
            <List label="Schedules" items={items} columns={columns} itemKey={({ object }) => object.kind + object.id} />
          )
        }
      </Loaded>
      {editing && <ScheduleDialog object={editing.object} initial={editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}
