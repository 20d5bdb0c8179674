import type { Schema } from "../model/schema";
import { Store } from "../model/store";
import { call } from "./http";

export type Kind = {
  /** The name that kubectl takes, such as interfaces.net.example.com. */
  id: string;
  name: string;
  /** The name in the plural, such as NetworkPolicies. */
  title: string;
  group: string;
  version: string;
  apiVersion: string;
  resource: string;
  namespaced: boolean;
  verbs: string[];
  shortNames: string[];
};

type Discovered = { resource: string; responseKind?: { kind: string }; scope: string; verbs: string[]; shortNames?: string[] };
type Discovery = { items: { metadata: { name?: string }; versions: { version: string; resources?: Discovered[] }[] }[] };

export const kinds = new Store<Kind[] | undefined>(undefined);

export function kindById(id: string): Kind | undefined {
  return kinds.value?.find((kind) => kind.id === id);
}

export function kindOf(apiVersion: string, name: string): Kind | undefined {
  const group = apiVersion.includes("/") ? apiVersion.split("/")[0] : "";
  return kinds.value?.find((kind) => kind.group === group && kind.name === name);
}

/** Gives a resource's name the capitals of its kind's. */
function titleOf(resource: string, name: string): string {
  const shared = [...name].findIndex((letter, i) => letter.toLowerCase() !== resource[i]);
  const stem = shared < 0 ? name : name.slice(0, shared) || resource.charAt(0).toUpperCase();
  return stem + resource.slice(stem.length);
}

function describe(group: string, version: string, found: Discovered): Kind {
  const { resource, verbs, shortNames = [] } = found;
  const name = found.responseKind?.kind ?? "";
  const [id, apiVersion] = group ? [`${resource}.${group}`, `${group}/${version}`] : [resource, version];
  const namespaced = found.scope === "Namespaced";
  return { id, name, title: titleOf(resource, name), group, version, apiVersion, resource, namespaced, verbs, shortNames };
}

/** Reads discovery. Each kind is taken in the first version that has it, which is the preferred one. */
export async function discover(signal: AbortSignal): Promise<void> {
  const headers = { Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };
  const lists = await Promise.all(["/api", "/apis"].map((path) => call<Discovery>(path, { headers, signal })));
  const found = new Map<string, Kind>();
  for (const { metadata, versions } of lists.flatMap((list) => list.items)) {
    for (const { version, resources = [] } of versions) {
      for (const kind of resources.map((resource) => describe(metadata.name ?? "", version, resource))) {
        if (kind.name && kind.verbs.length > 0 && !found.has(kind.id)) found.set(kind.id, kind);
      }
    }
  }
  if (JSON.stringify([...found.values()]) !== JSON.stringify(kinds.value)) kinds.set([...found.values()]);
}

function rootOf(kind: Kind): string {
  return `${kind.group ? "/apis" : "/api"}/${kind.apiVersion}`;
}

export function pathOf(kind: Kind, namespace?: string, name?: string): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${rootOf(kind)}${scope}/${kind.resource}${name ? `/${encodeURIComponent(name)}` : ""}`;
}

type Document = { components?: { schemas?: Record<string, Schema> } };

/** Holds each group's document for as long as its URL, which has its hash, stays the same. */
const documents = new Map<string, { url: string; schemas: Schema[] }>();

/** Returns the kind's schema, which is empty if the server publishes none. */
export async function fetchSchema(kind: Kind): Promise<Schema> {
  const index = await call<{ paths: Record<string, { serverRelativeURL: string }> }>("/openapi/v3");
  const url = index.paths[rootOf(kind).slice(1)]?.serverRelativeURL;
  if (url && documents.get(kind.apiVersion)?.url !== url) {
    documents.set(kind.apiVersion, { url, schemas: Object.values((await call<Document>(url)).components?.schemas ?? {}) });
  }
  const describes = (schema: Schema) =>
    schema["x-kubernetes-group-version-kind"]?.some((named) => named.group === kind.group && named.kind === kind.name);
  return documents.get(kind.apiVersion)?.schemas.find(describes) ?? {};
}
