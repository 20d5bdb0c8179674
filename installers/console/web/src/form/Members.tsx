import { useContext, useRef, useState } from "preact/hooks";
import { counted, label } from "../model/format";
import { child, type Json, type JsonObject, type Path, withKey } from "../model/json";
import { childSchema, type Schema } from "../model/schema";
import { FormContext, isBelow } from "./context";
import { Field } from "./Field";

type Props = { schema: Schema; names: string[]; path: Path; value: Json | undefined; onChange: (value: JsonObject) => void };

const fewFields = 8;

/** Shows an object's fields. Of many, those that are optional and unset wait behind a button. */
export function Members({ schema, names, path, value, onChange }: Props) {
  const [all, setAll] = useState(names.length <= fewFields);
  const { faults } = useContext(FormContext);
  const required = (key: string) => schema.required?.includes(key) ?? false;
  const shown = useRef(new Set<string>()).current; // a field stays when it is cleared
  for (const key of names) {
    if (required(key) || child(value, key) !== undefined || faults.some((fault) => isBelow(fault.path, [...path, key]))) shown.add(key);
  }
  const visible = all || shown.size === 0 ? names : names.filter((key) => shown.has(key));
  if (shown.size === 0 && !all) setAll(true);
  return (
    <>
      {visible.map((key) => (
        <Field
          key={key}
          title={label(key)}
          schema={childSchema(schema, key)}
          path={[...path, key]}
          value={child(value, key)}
          required={required(key)}
          onChange={(changed) => onChange(withKey(value, key, changed))}
        />
      ))}
      {visible.length < names.length && (
        <button type="button" class="link" onClick={() => setAll(true)}>
          Show {counted(names.length - visible.length, "more field")}
        </button>
      )}
    </>
  );
}
