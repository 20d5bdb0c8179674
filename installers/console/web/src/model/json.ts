/** A JSON value. An integer too large for a number is a bigint, so that an edit cannot round it. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };
export type Path = readonly (string | number)[];

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function entries(value: Json | undefined): [string, Json][] {
  return isObject(value) ? Object.entries(value).filter((entry): entry is [string, Json] => entry[1] !== undefined) : [];
}

/** Reads only what the value itself holds, since a user's key may be "constructor". */
export function child(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return typeof key === "number" ? value[key] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function at(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce(child, value);
}

/** Returns a copy with one key set, or removed if the value is undefined. */
export function withKey(object: Json | undefined, key: string, value: Json | undefined): JsonObject {
  return Object.fromEntries(entries({ ...(isObject(object) ? object : {}), [key]: value }));
}

export function keysOf(...objects: (Json | undefined)[]): string[] {
  return [...new Set(objects.flatMap((object) => entries(object).map(([key]) => key)))];
}

export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (isObject(a) && isObject(b)) return keysOf(a, b).every((key) => equal(child(a, key), child(b, key)));
  return a === b;
}

export function pathText(path: Path): string {
  return path.map((key, i) => (typeof key === "number" || !/^[\w-]+$/.test(key) ? `[${key}]` : i ? `.${key}` : key)).join("");
}

export function narrowInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function parseJson<T>(text: string): T {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text); // a reviver is slow
  // Long integers pass through the parser as strings, under a mark that no text can foresee.
  const mark = crypto.randomUUID();
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d{16,}$/.test(token) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_key, value) =>
    typeof value === "string" && value.startsWith(mark) ? narrowInteger(BigInt(value.slice(mark.length))) : value,
  );
}

export function toJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (!isObject(value)) return typeof value === "bigint" ? String(value) : JSON.stringify(value);
  const members = entries(value).map(([key, item]) => `${JSON.stringify(key)}:${toJson(item)}`);
  return `{${members.join(",")}}`;
}
