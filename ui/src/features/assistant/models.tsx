/** The models that are set up, and what a screen says while there is none. */

import { queryOptions, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Sparkles } from "lucide-react";
import type { ReactNode } from "react";
import { api, ok } from "@/api/client";
import type { Schemas } from "@/api/saved";
import { useUser } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { Empty, Loaded } from "@/components/States";

export type Model = Schemas["Model"];

export const modelsQuery = queryOptions({
  queryKey: ["models"],
  queryFn: ({ signal }) => ok(api.GET("/models", { signal })),
});

export function NoModel() {
  const isAdmin = useUser().role === "admin";
  const action = isAdmin && (
    <Link to="/admin/models" className={buttonClass("primary")}>
      Set up a model
    </Link>
  );
  return (
    <Empty icon={Sparkles} title="No model is set up" action={action}>
      {isAdmin ? "Connect" : "An admin can connect"} a local model, such as llama.cpp, Ollama or vLLM, or a hosted one,
      under Admin, Models. Until then nothing is sent to any.
    </Empty>
  );
}

export function WithModel({ children }: { children: ReactNode }) {
  return (
    <Loaded query={useQuery(modelsQuery)} what="the models">
      {(models) => (models.length > 0 ? children : <NoModel />)}
    </Loaded>
  );
}
