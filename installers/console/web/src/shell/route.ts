import type { Kind } from "../api/kinds";
import { Store } from "../model/store";

/** A page. In the URL it is #/KIND/NAMESPACE/NAME?VIEW, as far as each applies. */
export type Route = { kindId: string; names: string[]; view: string };

function parse(hash: string): Route {
  const [path = "", view = ""] = hash.startsWith("#/") ? hash.slice(2).split("?") : [];
  try {
    const [kindId = "", ...names] = path.split("/").filter(Boolean).map(decodeURIComponent);
    // A browser would resolve these in a request's path, and so reach another object.
    if (!names.some((name) => name === "." || name === "..")) return { kindId, names, view };
  } catch {
    // Not a link of ours.
  }
  return { kindId: path, names: [], view: "" };
}

export const route = new Store(parse(location.hash));

export function startRouting(): void {
  addEventListener("hashchange", () => route.set(parse(location.hash)));
}

type Place = { namespace?: string; name?: string; view?: string };

export function href(kind: Kind, { namespace, name, view }: Place = {}): string {
  const names = name ? (kind.namespaced ? [namespace ?? "", name] : [name]) : [];
  return `#/${[kind.id, ...names].map(encodeURIComponent).join("/")}${view ? `?${view}` : ""}`;
}

export function go(to: string): void {
  location.hash = to;
}
