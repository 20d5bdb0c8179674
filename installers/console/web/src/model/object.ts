import { at, child, entries, isObject, type Json, type JsonObject, withKey } from "./json";

export type Owner = { apiVersion: string; kind: string; name: string; uid: string };

export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: Owner[];
};

export type ApiObject = JsonObject & { metadata: Metadata };

export type Condition = { type: string; status: string; reason: string; message: string; since: string; stale: boolean };

const bookkeeping = ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"];

function without(object: Json | undefined, keys: string[]): JsonObject {
  return Object.fromEntries(entries(object).filter(([key]) => !keys.includes(key)));
}

/** kubectl's copy of the whole object, secrets and all. */
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";

function annotated(metadata: JsonObject, key: string, value: Json | undefined): JsonObject {
  const annotations = withKey(metadata.annotations, key, value);
  return withKey(metadata, "annotations", entries(annotations).length > 0 ? annotations : undefined);
}

/** The object as people read it. */
export function readable(object: JsonObject): JsonObject {
  const { apiVersion, kind, metadata, ...rest } = object;
  return { apiVersion, kind, metadata: annotated(without(metadata, ["managedFields"]), lastApplied, undefined), ...rest };
}

/** What a user decides of an object, without what servers and controllers keep in it. */
export function contentOf(object: JsonObject): JsonObject {
  const { metadata, ...rest } = readable(object);
  const { apiVersion, kind } = object;
  return { apiVersion, kind, metadata: without(metadata, [...bookkeeping, "finalizers"]), ...without(rest, ["status"]) };
}

/** The body of an update that gives a live object new content, and keeps what contentOf leaves out. */
export function replacing(live: ApiObject, content: JsonObject): JsonObject {
  const { uid, resourceVersion, finalizers, annotations } = live.metadata;
  const metadata = { finalizers, ...without(content.metadata, bookkeeping), uid, resourceVersion };
  const kept = annotations?.[lastApplied];
  return { status: live.status, ...content, metadata: kept ? annotated(metadata, lastApplied, kept) : metadata };
}

export function textAt(value: Json | undefined, ...path: string[]): string {
  const found = at(value, path);
  return typeof found === "string" ? found : "";
}

export function conditionsOf(object: ApiObject): Condition[] {
  const list = at(object, ["status", "conditions"]);
  return (Array.isArray(list) ? list : []).filter(isObject).map((item) => {
    const observed = child(item, "observedGeneration");
    return {
      type: textAt(item, "type"),
      status: textAt(item, "status"),
      reason: textAt(item, "reason"),
      message: textAt(item, "message"),
      since: textAt(item, "lastTransitionTime"),
      stale: typeof observed === "number" && observed < (object.metadata.generation ?? 0),
    };
  });
}
