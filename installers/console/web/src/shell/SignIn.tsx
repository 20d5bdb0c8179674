import { useEffect, useState } from "preact/hooks";
import { offersPasswords, signInWithPassword, signInWithToken } from "../api/session";
import { useAction, useLoad } from "../ui/hooks";
import { Failure, Notice } from "../ui/parts";

export function SignIn({ notice, retry }: { notice?: string; retry?: () => void }) {
  const passwords = useLoad("passwords", offersPasswords).value;
  useEffect(() => {
    document.title = "Sign in · Outrigger";
  }, []);
  return (
    <main class="sign-in">
      <div class="card">
        <img src="icon.svg" alt="" />
        <h1>Sign in to Outrigger</h1>
        <p class="muted">{location.host}</p>
        {notice && <Notice tone="warn">{notice}</Notice>}
        {retry && (
          <button type="button" onClick={retry}>
            Try again
          </button>
        )}
        {passwords && <PasswordForm />}
        {passwords && <p class="or">or</p>}
        <TokenForm primary={!passwords} />
      </div>
      <p class="muted">
        On the device, <code>outrigger console --data-dir DIR</code> prints a link that signs you in.
      </p>
    </main>
  );
}

function PasswordForm() {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const { busy, error, run } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(() => signInWithPassword(name, password));
  };
  return (
    <form onSubmit={submit}>
      <label>
        User name
        <input required autocomplete="username" autocapitalize="none" value={name} onInput={(e) => setName(e.currentTarget.value)} />
      </label>
      <label>
        Password
        <input
          required
          type="password"
          autocomplete="current-password"
          value={password}
          onInput={(e) => setPassword(e.currentTarget.value)}
        />
      </label>
      <Failure error={error} />
      <button type="submit" class="primary" aria-busy={busy}>
        Sign in
      </button>
    </form>
  );
}

function TokenForm({ primary }: { primary: boolean }) {
  const [token, setToken] = useState("");
  const { busy, error, run } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(() => signInWithToken(token));
  };
  return (
    <form onSubmit={submit}>
      <label>
        Token
        <input required type="password" autocomplete="off" value={token} onInput={(e) => setToken(e.currentTarget.value)} />
      </label>
      <Failure error={error} />
      <button type="submit" class={primary ? "primary" : undefined} aria-busy={busy}>
        Sign in with token
      </button>
    </form>
  );
}
