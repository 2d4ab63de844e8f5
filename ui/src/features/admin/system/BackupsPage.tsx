/** Lists, makes and downloads backups. Restoring is a command, since the server must be stopped for it. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Archive, Download, KeyRound } from "lucide-react";
import { api, DATA, ok } from "@/api/client";
import { useRunAction } from "@/api/runs";
import type { BackupList } from "@/api/types";
import { Button, buttonClass } from "@/components/Button";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Code, ErrorNotice, Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { toast } from "@/components/Toasts";
import { Moment } from "@/components/When";
import { RunProgress } from "@/features/runs/parts";
import { API_ROOT } from "@/lib/address";
import { formatBytes } from "@/lib/format";

const COLUMNS: ListColumn<BackupList["files"][number]>[] = [
  {
    title: "File",
    width: "minmax(0,1fr)",
    cell: ({ name }) => <Clipped className="font-medium text-ink">{name}</Clipped>,
  },
  { title: "Made", width: "220px", cell: (file) => <Moment time={file.created_at} /> },
  { title: "Size", width: "100px", right: true, cell: (file) => formatBytes(file.bytes) },
  {
    title: "Actions",
    width: "140px",
    right: true,
    hideTitle: true,
    cell: ({ name }) => (
      <a
        download
        href={`${API_ROOT}/backups/${encodeURIComponent(name)}`}
        aria-label={`Download ${name}`}
        className={buttonClass()}
      >
        <Download /> Download
      </a>
    ),
  },
];

function Plan({ list: { folder, keep, next_at } }: { list: BackupList }) {
  return (
    <>
      Tarn keeps the newest {keep} in {folder}.{" "}
      {next_at ? (
        <>
          The next is due <Moment time={next_at} />.
        </>
      ) : (
        <>
          None is scheduled: set <Code>backup.schedule</Code>.
        </>
      )}
    </>
  );
}

export function BackupsPage() {
  const backups = useQuery({
    queryKey: [DATA, "backups"],
    queryFn: ({ signal }) => ok(api.GET("/backups", { signal })),
  });
  const backUp = useRunAction(
    () => ok(api.POST("/backups")),
    () => toast("Backed up"),
  );
  const start = (
    <Button variant="primary" icon={Archive} busy={backUp.pending} onClick={backUp.start}>
      Back up now
    </Button>
  );
  return (
    <Page title="Backups" summary={backups.data && <Plan list={backups.data} />} actions={start}>
      <Notice icon={KeyRound} title="A backup holds every table, but not the key that opens stored passwords">
        <p>
          Keep a copy of both on another machine, apart from each other. To restore, stop the server and run{" "}
          <Code>tarn restore FILE</Code>.{" "}
          <Link to="/manual/$page" params={{ page: "backup" }} className="link underline">
            Read the manual
          </Link>
        </p>
      </Notice>
      {backUp.run && <RunProgress run={backUp.run} />}
      {backUp.error && <ErrorNotice error={backUp.error} />}
      <Card>
        <Loaded query={backups} what="the backups">
          {({ files }) =>
            files.length > 0 ? (
              <List label="Backups" items={files} columns={COLUMNS} itemKey={(file) => file.name} />
            ) : (
              <Empty icon={Archive} title="No backups yet">
                People can keep working while one is made.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
