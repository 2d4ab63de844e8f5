/** Adding an app: first which one, then its form. Its streams are chosen on its own page. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { useState } from "react";
import { type Connector, connectorsQuery } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { Button, buttonClass } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Card, Page } from "@/components/Page";
import { Loaded, NoAccess } from "@/components/States";
import { ConnectionForm } from "@/features/connections/ConnectionForm";
import { matcher } from "@/lib/search";
import { appsLink } from "./marks";

const CONTENTS: Record<string, string> = {
  airtable: "Tables",
  asana: "Tasks",
  freshdesk: "Tickets, contacts, companies",
  ga4: "Users, sessions, pages, events",
  github: "Issues, comments, pull requests",
  google_sheets: "Worksheets",
  hubspot: "Contacts, companies, deals",
  intercom: "Contacts, conversations",
  jira: "Issues",
  klaviyo: "Profiles, events, campaigns",
  linear: "Issues, projects, cycles",
  notion: "Databases",
  rest: "Any API that answers in JSON",
  salesforce: "Accounts, leads, custom objects",
  servicenow: "Incidents, changes, any table",
  shopify: "Orders, products, customers",
  stripe: "Charges, invoices, subscriptions",
  zendesk: "Tickets, users, organizations",
};

function Gallery({ connectors }: { connectors: Connector[] }) {
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  const named = connectors.filter(
    ({ kind, title }) => kind !== "rest" && matches(`${title} ${kind} ${CONTENTS[kind]}`),
  );
  // It is the answer for any app that is not listed.
  const generic = connectors.filter(({ kind }) => kind === "rest");
  return (
    <>
      <div className="shrink-0 border-b px-3 py-2">
        <SearchField label="Search apps" className="w-64" value={search} onChange={setSearch} />
      </div>
      <div className="min-h-0 grow overflow-y-auto p-4">
        {named.length === 0 && (
          <p className="mb-3 flex items-center gap-3 text-muted">
            No app matches “{search}”. If it has a JSON API, you can describe that.
            <Button onClick={() => setSearch("")}>Clear the search</Button>
          </p>
        )}
        <div className="grid grid-cols-[repeat(auto-fill,minmax(250px,1fr))] gap-2">
          {[...named.sort((a, b) => a.title.localeCompare(b.title)), ...generic].map(({ kind, title }) => (
            <Link
              key={kind}
              to="/integrations/apps/new"
              search={{ kind }}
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
                <span className="block truncate text-sm text-faint">{CONTENTS[kind]}</span>
              </span>
            </Link>
          ))}
        </div>
      </div>
    </>
  );
}

export function AddAppPage() {
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const wanted = useSearch({ from: "/app/integrations/apps/new" }).kind;
  const connectors = useQuery({ ...connectorsQuery, select: (all) => all.filter(({ family }) => family === "app") });
  const connector = connectors.data?.find(({ kind }) => kind === wanted);
  const back = connector && (
    <Link to="/integrations/apps/new" className={buttonClass()}>
      Pick another app
    </Link>
  );
  return (
    <Page
      title={connector ? `Connect ${connector.title}` : "Add app"}
      parent={appsLink}
      summary={connector ? "Tarn only reads. You choose what to sync in the next step." : "Where are your records?"}
      actions={back}
    >
      <Card>
        {!canWrite ? (
          <NoAccess>Analysts and admins can add apps.</NoAccess>
        ) : connector ? (
          <ConnectionForm
            key={connector.kind}
            connector={connector}
            initial={{}}
            onSaved={({ id }) => void navigate({ to: "/integrations/apps/$id", params: { id }, replace: true })}
          />
        ) : (
          <Loaded query={connectors} what="the apps">
            {(all) => <Gallery connectors={all} />}
          </Loaded>
        )}
      </Card>
    </Page>
  );
}
