import { encodeText, toBase64 } from "../model/base64";
import { Store } from "../model/store";
import { call, hasCode, messageOf, query, send, token } from "./http";

type Session = { state: "checking" } | { state: "out"; notice?: string; retry?: () => void } | { state: "in"; user: string };

export const session = new Store<Session>({ state: "checking" });

const tokenKey = "outrigger.token";
const oauthClient = "openshift-challenging-client";
const oauthPrefix = "sha256~";
const linkPrefix = "link~";

/** The token lives only as long as some tab does, so tabs hand it to each other. */
const tabs = new BroadcastChannel("outrigger.session");
type TabMessage = { wanted?: true; token?: string; signedOut?: string };

function base64url(bytes: Uint8Array): string {
  return toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function randomText(): string {
  return base64url(crypto.getRandomValues(new Uint8Array(32)));
}

async function sha256(text: string): Promise<string> {
  return base64url(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))));
}

async function enter(candidate: string): Promise<void> {
  token.set(candidate);
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  type Review = { status: { userInfo: { username: string } } };
  const review = await call<Review>("/apis/authentication.k8s.io/v1/selfsubjectreviews", { body });
  session.set({ state: "in", user: review.status.userInfo.username });
}

async function resume(candidate: string, refusal: string): Promise<void> {
  session.set({ state: "checking" });
  try {
    await enter(candidate);
  } catch (error) {
    const retry = () => resume(candidate, refusal);
    session.set(hasCode(error, 401) ? { state: "out", notice: refusal } : { state: "out", notice: messageOf(error), retry });
  }
}

export async function signInWithToken(typed: string): Promise<void> {
  const candidate = typed.trim().replace(/^Bearer\s+/i, "");
  if (!/^[ -~]+$/.test(candidate)) throw new Error("That is not a token: it is empty, or has a character that no token has.");
  await enter(candidate).catch((error) => {
    throw hasCode(error, 401) ? new Error("The server does not know this token, or it has expired.") : error;
  });
}

export async function offersPasswords(): Promise<boolean> {
  return (await call<{ paths: string[] }>("/")).paths.includes("/oauth/authorize");
}

/** Follows OAuth's authorization code flow, with PKCE. */
export async function signInWithPassword(name: string, password: string): Promise<void> {
  token.set("");
  const verifier = randomText();
  const asked = { client_id: oauthClient, response_type: "code", code_challenge: await sha256(verifier), code_challenge_method: "S256" };
  const headers = { Authorization: `Basic ${encodeText(`${name.trim()}:${password}`)}`, "X-CSRF-Token": "1" };
  const landing = await send(`/oauth/authorize${query(asked)}`, { headers }).catch((error) => {
    throw hasCode(error, 401) ? new Error("The name or the password is wrong.") : error;
  });
  const outcome = new URL(landing.url).searchParams;
  const code = outcome.get("code");
  if (!code) throw new Error(outcome.get("error_description") ?? "The server gave no code.");
  const body = new URLSearchParams({ grant_type: "authorization_code", client_id: oauthClient, code, code_verifier: verifier });
  await enter((await call<{ access_token: string }>("/oauth/token", { body })).access_token);
}

/** Forgets the token in every tab, and then withdraws it if it is of a kind that the console obtains. */
export async function signOut(): Promise<void> {
  const ending = token.value;
  session.set({ state: "out" });
  token.set("");
  tabs.postMessage({ signedOut: ending } satisfies TabMessage);
  const headers = { Authorization: `Bearer ${ending}` };
  try {
    if (ending.startsWith(linkPrefix)) await send("/signout", { method: "POST", headers });
    if (ending.startsWith(oauthPrefix)) {
      const name = oauthPrefix + (await sha256(ending.slice(oauthPrefix.length)));
      await send(`/apis/oauth.openshift.io/v1/oauthaccesstokens/${name}`, { method: "DELETE", headers });
    }
  } catch (error) {
    const notice = `This browser has forgotten the session, but the server has not ended it. ${messageOf(error)}`;
    if (!hasCode(error, 401) && session.value.state === "out") session.set({ state: "out", notice });
  }
}

/** Claims the code of a one-time link with a secret that only this browser knows. */
function followLink(): boolean {
  const code = /^#link=(\w+)/.exec(location.hash)?.[1];
  if (!code) return false;
  history.replaceState(null, "", "#/");
  const claimed = sessionStorage.getItem(tokenKey) ?? "";
  const start = `${linkPrefix}${code}.`;
  void resume(claimed.startsWith(start) ? claimed : start + randomText(), "This link has been used, or has expired. Ask for another.");
  return true;
}

export function startSession(): void {
  const ended = "Your session has ended. Sign in again to go on.";
  token.subscribe(() => {
    sessionStorage.setItem(tokenKey, token.value);
    if (!token.value && session.value.state === "in") session.set({ state: "out", notice: ended });
  });
  tabs.onmessage = ({ data }: MessageEvent<TabMessage>) => {
    if (data.wanted && session.value.state === "in") tabs.postMessage({ token: token.value } satisfies TabMessage);
    if (data.token && session.value.state === "out") void resume(data.token, ended);
    if (data.signedOut === token.value) token.set("");
  };
  addEventListener("hashchange", followLink);
  if (followLink()) return;

  const kept = sessionStorage.getItem(tokenKey);
  if (kept) return void resume(kept, ended);
  session.set({ state: "out" });
  tabs.postMessage({ wanted: true } satisfies TabMessage);
}
