import type { Kind } from "../api/kinds";
import type { Fault } from "../model/faults";
import { counted, label } from "../model/format";
import { child, type Json, type JsonObject, withKey } from "../model/json";
import { childSchema, fieldNames, type Schema } from "../model/schema";
import type { Secrecy } from "../model/secrets";
import { Notice } from "../ui/parts";
import { FormContext, isBelow } from "./context";
import { Field } from "./Field";
import { Members } from "./Members";

type Props = {
  kind: Kind;
  schema: Schema;
  content: JsonObject;
  isNew: boolean;
  faults: Fault[];
  secrecy: Secrecy;
  onChange: (content: JsonObject) => void;
};

const texts: Schema = { type: "object", additionalProperties: { type: "string" } };

/** Shows the fields that the schema names. Whatever else the content holds stays as it is. */
export function Form({ kind, schema, content, isNew, faults, secrecy, onChange }: Props) {
  const identity = isNew ? (kind.namespaced ? ["name", "namespace"] : ["name"]) : [];
  const own = fieldNames(schema).filter((key) => !["apiVersion", "kind", "metadata", "status"].includes(key));
  const spec = childSchema(schema, "spec");
  const onlySpec = own.join() === "spec" && fieldNames(spec).length > 0; // then it needs no heading of its own
  const drawn = [...own.map((key) => [key]), ...[...identity, "labels", "annotations"].map((key) => ["metadata", key])];
  const elsewhere = faults.filter(
    ({ path, stray }) => stray || !drawn.some((top) => isBelow(path, top)) || (onlySpec && path.join() === "spec"),
  );
  const set = (key: string) => (value: Json | undefined) => onChange(withKey(content, key, value));
  const meta = (key: string, schema: Schema) => (
    <Field
      key={key}
      title={label(key)}
      schema={schema}
      path={["metadata", key]}
      required={identity.includes(key)}
      value={child(content.metadata, key)}
      onChange={(value) => set("metadata")(withKey(content.metadata, key, value))}
    />
  );
  return (
    <FormContext.Provider value={{ faults, secrecy }}>
      {faults.length > 0 && (
        <Notice tone="bad">
          The server found {counted(faults.length, "problem")}. Nothing was saved.
          {elsewhere.map(({ field, message }) => (
            <p key={field + message}>
              {field && <code>{field}</code>} {message}
            </p>
          ))}
        </Notice>
      )}
      <div class="card fields">
        {schema.description && <p class="muted">{schema.description}</p>}
        {identity.map((key) => meta(key, { type: "string" }))}
        {own.length === 0 && <p class="muted">This kind describes no fields of its own. Any others are under YAML.</p>}
        {onlySpec ? (
          <Members schema={spec} names={fieldNames(spec)} path={["spec"]} value={content.spec} onChange={set("spec")} />
        ) : (
          <Members schema={schema} names={own} path={[]} value={content} onChange={onChange} />
        )}
      </div>
      <div class="card fields">
        {meta("labels", { ...texts, description: "Keys and values by which objects are selected." })}
        {meta("annotations", { ...texts, description: "Notes for people and tools." })}
      </div>
    </FormContext.Provider>
  );
}
