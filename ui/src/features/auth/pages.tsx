/** Setup, and choosing a password. A link's token travels in the fragment, which no log records. */

import { Link, useLocation, useNavigate } from "@tanstack/react-router";
import { useCallback, useEffect } from "react";
import { api, ok } from "@/api/client";
import { useSession } from "@/api/session";
import { buttonClass } from "@/components/Button";
import { TextField } from "@/components/Field";
import { fullAddress } from "@/lib/address";
import { AuthCard, AuthForm } from "./AuthCard";

function useLinkToken(): string | null {
  return new URLSearchParams(useLocation().hash).get("token");
}

function useGoHome(): () => void {
  const navigate = useNavigate();
  return useCallback(() => void navigate({ to: "/data", replace: true }), [navigate]);
}

export function NameField() {
  return (
    <TextField large required autoFocus label="User name" name="name" autoComplete="username" autoCapitalize="none" />
  );
}

function NewPasswordFields({ autoFocus }: { autoFocus?: boolean }) {
  const common = { large: true, required: true, type: "password", autoComplete: "new-password" };
  return (
    <>
      <TextField
        {...common}
        autoFocus={autoFocus}
        label="Password"
        name="password"
        minLength={8}
        hint="At least 8 characters."
      />
      <TextField {...common} label="Repeat the password" name="repeat" />
    </>
  );
}

function newPassword(field: (name: string) => string): string {
  if (field("password") !== field("repeat")) throw new Error("The two passwords differ.");
  return field("password");
}

export function SetupNeededPage() {
  return (
    <AuthCard
      title="Finish setting up"
      intro="This Tarn has no users yet. Open its setup link to create the first one."
    >
      <div className="rounded-lg border bg-canvas px-3 py-2.5 font-mono text-sm wrap-anywhere text-muted">
        {fullAddress("/setup#token=")}
        <span className="text-accent">…</span>
      </div>
      <p className="text-muted">
        Tarn printed the whole link when it started. Look in that terminal, or in the log of its service or container.
      </p>
    </AuthCard>
  );
}

export function SetupPage() {
  const token = useLinkToken();
  const goHome = useGoHome();
  const done = !useSession().setup_required;
  useEffect(() => {
    if (done) goHome();
  }, [done, goHome]);
  if (done) return null;
  if (!token) return <SetupNeededPage />;
  return (
    <AuthCard title="Welcome to Tarn" intro="Create the first account. It will be the admin.">
      <AuthForm
        action="Create account"
        submit={(field) =>
          ok(api.POST("/setup", { body: { token, name: field("name"), password: newPassword(field) } }))
        }
      >
        <NameField />
        <NewPasswordFields />
      </AuthForm>
    </AuthCard>
  );
}

export function SetPasswordPage() {
  const token = useLinkToken();
  if (!token) {
    return (
      <AuthCard
        title="This link is incomplete"
        intro="Copy the whole link that you were sent, or ask an admin for a new one."
      >
        <Link to="/data" className={buttonClass("secondary", true)}>
          Go to sign-in
        </Link>
      </AuthCard>
    );
  }
  return (
    <AuthCard title="Choose a password" intro="You will be signed in straight away.">
      <AuthForm
        action="Set password"
        next="/data"
        submit={(field) => ok(api.POST("/password", { body: { token, password: newPassword(field) } }))}
      >
        <NewPasswordFields autoFocus />
      </AuthForm>
    </AuthCard>
  );
}
