/** Signing in, with a password or through the company's provider. It is shown at whatever address was asked for. */

import { Navigate, useLocation } from "@tanstack/react-router";
import { KeyRound } from "lucide-react";
import { api, ok } from "@/api/client";
import { useSession } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { TextField } from "@/components/Field";
import { Notice } from "@/components/Notice";
import { API_ROOT } from "@/lib/address";
import { AuthCard, AuthForm } from "./AuthCard";
import { NameField } from "./pages";

const FAILURES = new Map([
  ["expired", "That sign-in took too long, or began in another browser. Try again."],
  ["refused", "The provider did not confirm who you are. Try again, or ask an admin."],
  [
    "provider",
    "Tarn could not reach the provider, or could not trust its answer. The server's log tells an admin why.",
  ],
  ["disabled", "Your account here is disabled. An admin can enable it."],
  ["name_taken", "Another user or a group here already has your name. Ask an admin."],
  ["not_allowed", "Your account at the provider is not allowed to use this Tarn. Ask an admin for access."],
]);

export function SignInPage() {
  const { single_sign_on } = useSession();
  const { pathname, href, searchStr } = useLocation();
  const failure = new URLSearchParams(searchStr).get("sso_error");
  const next = pathname === "/sign-in" ? "/data" : href;
  return (
    <AuthCard title="Sign in">
      {failure && (
        <Notice tone="danger" title="Single sign-on failed">
          {FAILURES.get(failure) ?? "Try again, or ask an admin."}
        </Notice>
      )}
      {single_sign_on && (
        <>
          <a
            href={`${API_ROOT}/oidc/start?${new URLSearchParams({ next })}`}
            className={buttonClass("secondary", true)}
          >
            <KeyRound />
            <span className="truncate">{single_sign_on}</span>
          </a>
          <div className="-my-1 flex items-center gap-3 text-sm text-faint">
            <hr className="grow" />
            or with a password
            <hr className="grow" />
          </div>
        </>
      )}
      <AuthForm
        action="Sign in"
        submit={(field) => ok(api.POST("/session", { body: { name: field("name"), password: field("password") } }))}
      >
        <NameField />
        <TextField large required label="Password" name="password" type="password" autoComplete="current-password" />
      </AuthForm>
    </AuthCard>
  );
}

/** What `/sign-in` shows once there is a session. */
export function AfterSignIn() {
  return <Navigate to="/data" replace />;
}
