/** Adding a connection: first its kind, then its form. Both come from the server's list of connectors. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { useState } from "react";
import { type Connector, connectorsQuery, type Family } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Card, Page } from "@/components/Page";
import { Loaded, NoAccess, NoMatches } from "@/components/States";
import { matcher } from "@/lib/search";
import { ConnectionForm } from "./ConnectionForm";

function Tile({ connector, preset }: { connector: Connector; preset?: string }) {
  const title = preset ?? connector.title;
  const notes = [
    preset && (connector.kind === "s3" ? "Through the S3 API" : `Through ${connector.title}`),
    !connector.tested_on_real_server && "Tested on a simulation",
  ];
  return (
    <Link
      to="/integrations/new"
      search={{ kind: connector.kind, preset }}
      className="flex h-15 items-center gap-3 rounded-lg border px-3 hover:border-accent hover:bg-hover"
    >
      <span
        aria-hidden
        className="grid size-9 shrink-0 place-items-center rounded-lg bg-accent-soft font-semibold text-accent"
      >
        {title.slice(0, 2)}
      </span>
      <span className="min-w-0">
        <span className="block truncate font-medium">{title}</span>
        <span className="line-clamp-2 text-sm leading-tight text-faint">{notes.filter(Boolean).join(" · ")}</span>
      </span>
    </Link>
  );
}

const own = (connectors: Connector[]) => connectors.map((connector) => ({ connector, preset: undefined }));
const presets = (connectors: Connector[]) =>
  connectors.flatMap((connector) => connector.presets.map(({ title }) => ({ connector, preset: title })));

function Gallery({ connectors, filesFirst }: { connectors: Connector[]; filesFirst: boolean }) {
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  const of = (wanted: Family) => connectors.filter(({ family }) => family === wanted);
  const databases = [
    { title: "Databases and warehouses", all: own(of("database")) },
    { title: "Compatible databases", all: presets(of("database")) },
  ];
  const files = [
    { title: "Buckets and folders", all: [...own(of("store")), ...presets(of("store"))] },
    { title: "Table catalogs", all: own(of("catalog")) },
  ];
  const groups = (filesFirst ? [...files, ...databases] : [...databases, ...files])
    .map(({ title, all }) => ({
      title,
      tiles: all.filter((it) => matches(`${it.connector.title} ${it.preset ?? ""}`)),
    }))
    .filter(({ tiles }) => tiles.length > 0);
  return (
    <>
      <div className="shrink-0 border-b px-3 py-2">
        <SearchField label="Search connectors" className="w-64" value={search} onChange={setSearch} />
      </div>
      <div className="flex min-h-0 grow flex-col gap-5 overflow-y-auto p-4">
        {groups.length === 0 && <NoMatches search={search} onClear={() => setSearch("")} />}
        {groups.map(({ title, tiles }) => (
          <section key={title}>
            <h2 className="mb-2 text-sm font-medium text-faint">{title}</h2>
            <div className="grid grid-cols-[repeat(auto-fill,minmax(230px,1fr))] gap-2">
              {tiles.map((tile) => (
                <Tile key={`${tile.connector.kind} ${tile.preset}`} {...tile} />
              ))}
            </div>
          </section>
        ))}
      </div>
    </>
  );
}

export function AddPage() {
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const wanted = useSearch({ from: "/app/integrations/new" });
  const connectors = useQuery(connectorsQuery);
  const connector = connectors.data?.find(({ kind }) => kind === wanted.kind);
  const preset = connector?.presets.find(({ title }) => title === wanted.preset);
  const back = connector && (
    <Link to="/integrations/new" className={buttonClass()}>
      Pick another kind
    </Link>
  );
  return (
    <Page
      title={connector ? `Connect ${preset?.title ?? connector.title}` : "Add connection"}
      parent={<Link to="/integrations">Data Sources</Link>}
      summary={connector ? "Tarn only reads. A login that can do no more than that is safest." : "Where is your data?"}
      actions={back}
    >
      <Card>
        {!canWrite ? (
          <NoAccess>Analysts and admins can add connections.</NoAccess>
        ) : connector ? (
          <ConnectionForm
            key={`${connector.kind} ${preset?.title}`}
            connector={connector}
            initial={Object.fromEntries(preset?.values ?? [])}
            onSaved={({ id }) => void navigate({ to: "/integrations/$id", params: { id }, replace: true })}
          />
        ) : (
          <Loaded query={connectors} what="the connectors">
            {(all) => <Gallery connectors={all} filesFirst={wanted.kind === "files"} />}
          </Loaded>
        )}
      </Card>
    </Page>
  );
}
