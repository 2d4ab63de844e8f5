/** The two halves of Integrations. */

import { Link } from "@tanstack/react-router";

const TAB =
  "-mb-px flex h-8 items-center border-b-2 border-transparent font-medium text-muted hover:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink";

export function IntegrationTabs() {
  return (
    <nav aria-label="Integrations" className="flex shrink-0 gap-5 border-b">
      <Link to="/integrations" activeOptions={{ exact: true }} className={TAB}>
        Databases and storage
      </Link>
      <Link to="/integrations/apps" className={TAB}>
        Apps
      </Link>
    </nav>
  );
}
