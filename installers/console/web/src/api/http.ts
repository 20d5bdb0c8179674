import type { Cause } from "../model/faults";
import { capitalized } from "../model/format";
import { type Json, parseJson, toJson } from "../model/json";
import { Store } from "../model/store";

type Status = { reason?: string; message?: string; error_description?: string; details?: { causes?: Cause[] } };

/** A refusal by the server or, with the code 0, no answer. */
export class ApiError extends Error {
  readonly code: number;
  readonly reason: string;
  readonly causes: Cause[];

  constructor(code: number, status: Status) {
    super(status.message ?? status.error_description ?? `The server answered ${code}.`);
    this.code = code;
    this.reason = status.reason ?? "";
    this.causes = status.details?.causes ?? [];
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return capitalized(error instanceof Error ? error.message : String(error));
}

export function lostConnection(): never {
  throw new ApiError(0, { message: "The connection was lost." });
}

/** The bearer token. The server's first 401 clears it. */
export const token = new Store("");
export const reachable = new Store(true);

/** The name under which the server records the fields that the console writes. */
export const fieldManager = "outrigger-console";

let clockOffset = 0;

/** The time by the server's clock, which may be years off, and which stamped the objects. */
export function serverNow(): number {
  return Date.now() + clockOffset;
}

type Options = {
  method?: string;
  body?: Json | URLSearchParams;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  timeoutSeconds?: number;
};

/** Returns whatever the server answers. It sends no cookie and no certificate, and opens no password dialog. */
export async function attempt(path: string, { method, body, headers, signal, timeoutSeconds = 70 }: Options = {}): Promise<Response> {
  const sent = token.value;
  const isJson = body !== undefined && !(body instanceof URLSearchParams);
  const timeout = AbortSignal.timeout(timeoutSeconds * 1000);
  let response: Response;
  try {
    response = await fetch(path, {
      method: method ?? (body === undefined ? "GET" : "POST"),
      body: isJson ? toJson(body) : body,
      headers: {
        Accept: "application/json",
        ...(isJson && { "Content-Type": "application/json" }),
        ...(sent && { Authorization: `Bearer ${sent}` }),
        ...headers,
      },
      credentials: "omit",
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
  } catch {
    if (!signal?.aborted) reachable.set(false);
    throw new ApiError(0, { message: "The server does not answer." });
  }
  reachable.set(true);
  const offset = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  if (Math.abs(offset - clockOffset) > 2000) clockOffset = offset;
  if (response.status === 401 && sent === token.value) token.set("");
  return response;
}

/** Returns a successful reply, or throws an ApiError. */
export async function send(path: string, options?: Options): Promise<Response> {
  const response = await attempt(path, options);
  if (response.ok) return response;
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

export async function read<T>(response: Response): Promise<T> {
  return parseJson<T>(await response.text().catch(lostConnection));
}

export async function call<T>(path: string, options?: Options): Promise<T> {
  return read<T>(await send(path, options));
}

export function warningsOf(response: Response): string[] {
  const quoted = (response.headers.get("Warning") ?? "").matchAll(/"((?:[^"\\]|\\.)*)"/g);
  return [...quoted].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}

export function query(parameters: Record<string, string | undefined>): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** Waits, and goes on waiting while the page is out of sight, so that a forgotten tab asks for nothing. */
export async function pause(seconds: number, signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  while (document.hidden && !signal.aborted) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
