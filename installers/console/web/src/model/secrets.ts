import { child, entries, equal, isObject, type Json, type JsonObject, type Path } from "./json";
import { type Schema, schemaAt } from "./schema";

export const hidden = "••••••••";

/** Tells whether the value at a path of an object is to stay hidden until it is asked for. */
export type Secrecy = (path: Path) => boolean;

export function soundsSecret(name: string): boolean {
  return /(password|passphrase|secret|token|psk|(private|preshared|api)[-_]?key)$|^additionalSecrets$/i.test(name);
}

export function secrecyOf(kind: { id: string }, schema: Schema): Secrecy {
  return (path) => {
    const [top = ""] = path;
    if (top === "apiVersion" || top === "kind" || top === "metadata") return false;
    if (kind.id === "secrets") return top !== "type" && top !== "immutable";
    if (schema["x-outrigger-encrypted"]) return !(top === "status" && path[1] === "conditions");
    const field = schemaAt(schema, path);
    const name = path.findLast((key) => typeof key === "string") ?? "";
    return field.format === "password" || (soundsSecret(name) && (field.type ?? "string") === "string");
  };
}

/** Returns a copy with the secret values hidden. Those that differ from an earlier version say so. */
export function mask(object: JsonObject, secrecy: Secrecy, earlier: JsonObject = object): JsonObject {
  const fields = (value: JsonObject, old: Json | undefined, path: Path): JsonObject =>
    Object.fromEntries(entries(value).map(([key, item]) => [key, walk(item, child(old, key), [...path, key])]));

  function walk(value: Json, old: Json | undefined, path: Path): Json {
    if (Array.isArray(value)) return value.map((item, i) => walk(item, child(old, i), [...path, i]));
    if (isObject(value)) return fields(value, old, path);
    if (!secrecy(path)) return value;
    return old === undefined || equal(old, value) ? hidden : `${hidden} (changed)`;
  }

  return fields(object, earlier, []);
}

/** Tells whether anything is hidden in an object or, given its path, in a part of one. */
export function holdsSecrets(value: Json | undefined, secrecy: Secrecy, path: Path = []): boolean {
  const hides = ([, ...below]: Path) => secrecy([...path, ...below]);
  return !equal({ value }, mask({ value }, hides));
}
