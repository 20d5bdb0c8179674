import { child, entries, equal, isObject, type Json, type JsonObject, keysOf, type Path } from "./json";

type Merged = { value: JsonObject; clashes: Path[] };

/** Lays the changes from base to mine over theirs. Where both changed one value, mine stays. A list is one value. */
export function merge(base: JsonObject, mine: JsonObject, theirs: JsonObject): Merged {
  const clashes: Path[] = [];
  type Value = Json | undefined;

  function objects(base: Value, mine: Value, theirs: Value, path: Path): JsonObject {
    const pairs = keysOf(mine, theirs, base).map((key) => [
      key,
      values(child(base, key), child(mine, key), child(theirs, key), [...path, key]),
    ]);
    return Object.fromEntries(entries(Object.fromEntries(pairs)));
  }

  function values(base: Value, mine: Value, theirs: Value, path: Path): Value {
    if (equal(base, mine)) return theirs;
    if (equal(base, theirs) || equal(mine, theirs)) return mine;
    if (isObject(mine) && isObject(theirs)) return objects(base, mine, theirs, path);
    clashes.push(path);
    return mine;
  }

  return { value: objects(base, mine, theirs, []), clashes };
}
