import { at, child, type Json, type JsonObject, keysOf, type Path } from "./json";
import { fieldNames, type Schema, schemaAt } from "./schema";
import { holdsSecrets, type Secrecy } from "./secrets";

export type Cause = { reason?: string; field?: string; message?: string };

/** A server's complaint, placed as deep in the object as the object goes. It stands while that value does. */
export type Fault = {
  path: Path;
  field: string;
  message: string;
  value: Json | undefined;
  /** Says that the schema, and so the form, has no such field. */
  stray: boolean;
};

/** Finds a field such as spec.ports[0].name. A key may hold dots, so the object and its schema say where one ends. */
export function locate(field: string, object: JsonObject, schema: Schema): Path {
  const path: (string | number)[] = [];
  let value: Json | undefined = object;
  for (let rest = `.${field}`; rest !== "" && value !== undefined; ) {
    const keys: (string | number)[] = Array.isArray(value)
      ? [...value.keys()]
      : [...keysOf(value), ...(path.join() === "metadata" ? ["name", "namespace"] : fieldNames(schemaAt(schema, path)))];
    const [step] = keys
      .flatMap((key) => [`.${key}`, `[${key}]`].map((text) => ({ key, text })))
      .filter(({ text }) => rest.startsWith(text) && /^([.[]|$)/.test(rest.slice(text.length)))
      .sort((a, b) => b.text.length - a.text.length);
    if (!step) break;
    path.push(step.key);
    value = child(value, step.key);
    rest = rest.slice(step.text.length);
  }
  return path;
}

type Refusal = { code: number; reason: string; message: string; causes: Cause[] };

const unknownField = "UnknownField";

/** Returns the fields that a refusal is about. Some refusals name theirs only in words. */
export function causesOf({ code, reason, message, causes }: Refusal): Cause[] {
  if (reason === "AlreadyExists") return [{ field: "metadata.name", message }];
  if (code === 404 && /^namespaces "/i.test(message)) return [{ field: "metadata.namespace", message }];
  if (code === 400) {
    const unknown = [...message.matchAll(/unknown field "([^"]+)"/g)];
    return unknown.map(([, field]) => ({ reason: unknownField, field, message: "This kind has no such field." }));
  }
  return code === 422 ? causes.filter((cause) => !cause.message?.includes("some validation rules were not checked")) : [];
}

export function faultsOf(causes: Cause[], object: JsonObject, schema: Schema, secrecy: Secrecy): Fault[] {
  return causes.map((cause) => {
    const named = cause.field === "<nil>" ? "" : (cause.field ?? "");
    // A trial's change set names the field from its own root.
    const field = object.kind === "ChangeSet" ? named : named.replace(/^spec\.operations\[0\](\.\w+\.?)?/, "");
    const path = locate(field, object, schema);
    const value = at(object, path);
    const said = (cause.message ?? "").replace(`${field} in body `, "");
    const secret = holdsSecrets(value, secrecy, path);
    const message = secret ? said.replace(/( value): (?:"(?:[^"\\]|\\.)*"|[[{].*[\]}]|[^:]*)/, "$1") : said;
    return { path, field, message, value, stray: cause.reason === unknownField };
  });
}
