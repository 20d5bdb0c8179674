import type { ComponentChildren } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { entries, equal, isObject, type Json } from "../model/json";
import { blank, childSchema, fieldNames, limitsOf, type Schema, type Shape, shapeOf } from "../model/schema";
import { Icon, type IconName } from "../ui/Icon";
import { Control } from "./Control";
import { type FieldProps, FormContext, useMessages } from "./context";
import { Members } from "./Members";

/** A value that does not fit its schema is edited as YAML, so that the form cannot lose it. */
function shapeFor({ schema, value }: FieldProps): Shape {
  const shape = shapeOf(schema);
  if (value === undefined || value === null || shape === "free") return shape;
  const fits =
    shape === "list" ? Array.isArray(value) : shape === "fields" || shape === "map" ? isObject(value) : typeof value !== "object";
  return fits ? shape : "free";
}

export function Field(props: FieldProps) {
  const shape = shapeFor(props);
  if (shape === "list") return <List {...props} />;
  if (shape === "map") return <Pairs {...props} />;
  return shape === "fields" ? <Nested {...props} /> : <Single {...props} shape={shape} />;
}

function Hint({ id, schema }: { id: string; schema: Schema }) {
  const [whole, setWhole] = useState(false);
  const text = (schema.description ?? "").replace(/\s*More info: http\S+/g, ""); // of no use without internet
  const short = text.length > 220 ? (/^.{20,220}?\.(?=\s)/s.exec(text)?.[0] ?? `${text.slice(0, 200)}…`) : text;
  const limits = limitsOf(schema).join(" · ");
  if (!text && !limits) return null;
  return (
    <p id={id} class="hint">
      {whole ? text : short}{" "}
      {short !== text && (
        <button type="button" class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Less" : "More"}
        </button>
      )}{" "}
      {limits && <span class="limits">{limits}</span>}
    </p>
  );
}

function Messages({ id, messages }: { id: string; messages: string[] }) {
  return messages.length === 0 ? null : (
    <p id={id} class="fault">
      <Icon name="alert" />
      <span>{messages.join("\n")}</span>
    </p>
  );
}

function Single(props: FieldProps & { shape: Shape }) {
  const { title, schema, path, required, bare } = props;
  const id = useId();
  const messages = useMessages(path, true);
  const aria = { id, "aria-invalid": messages.length > 0, "aria-required": required, "aria-describedby": `${id}-fault ${id}-hint` };
  return (
    <div class="field">
      <div class={bare ? "unseen" : "caption"}>
        <label for={id}>{title}</label>
        {required && <small>required</small>}
      </div>
      <Hint id={`${id}-hint`} schema={bare ? { ...schema, description: undefined } : schema} />
      <Control {...props} aria={aria} />
      <Messages id={`${id}-fault`} messages={messages} />
    </div>
  );
}

/** Frames a list, a map or an object, and moves the keyboard to what is added to it. */
function Group({ title, schema, path, required, bare, size, children }: FieldProps & { size: number; children: ComponentChildren }) {
  const id = useId();
  const messages = useMessages(path, false);
  const frame = useRef<HTMLFieldSetElement>(null);
  const before = useRef(size);
  useLayoutEffect(() => {
    const mine = (selector: string) => [...(frame.current?.querySelectorAll<HTMLElement>(selector) ?? [])].at(-1);
    const lost = document.activeElement === document.body;
    const adding = lost || document.activeElement?.parentElement === frame.current;
    if (size > before.current && adding) mine(":scope > .item")?.querySelector<HTMLElement>("input, select, textarea, button")?.focus();
    if (size < before.current && lost) mine(":scope > button")?.focus();
    before.current = size;
  }, [size]);
  return (
    <fieldset ref={frame} class="field" tabIndex={-1} aria-invalid={messages.length > 0} aria-describedby={`${id}-fault ${id}-hint`}>
      <legend class={bare ? "caption muted" : "caption"}>
        {title}
        {required && !bare && <small>required</small>}
      </legend>
      {!bare && <Hint id={`${id}-hint`} schema={schema} />}
      <Messages id={`${id}-fault`} messages={messages} />
      {children}
    </fieldset>
  );
}

function Tool({ icon, text, onClick }: { icon: IconName; text: string; onClick: () => void }) {
  return (
    <button type="button" class="quiet tool" aria-label={text} title={text} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

function Add({ text, onClick }: { text: string; onClick: () => void }) {
  return (
    <button type="button" class="small" aria-label={text} onClick={onClick}>
      <Icon name="plus" />
      Add
    </button>
  );
}

function Nested(props: FieldProps) {
  const { title, schema, path, value, required, bare, onChange } = props;
  const open = isObject(value) || (required ?? false);
  return (
    <Group {...props} size={open ? 1 : 0}>
      {open ? (
        <div class="item">
          <div class="fields inset">
            <Members schema={schema} names={fieldNames(schema)} path={path} value={value} onChange={onChange} />
          </div>
        </div>
      ) : (
        <Add text={`Add ${title}`} onClick={() => onChange(blank(schema))} />
      )}
      {open && !required && !bare && <Tool icon="close" text={`Remove ${title}`} onClick={() => onChange(undefined)} />}
    </Group>
  );
}

function List(props: FieldProps) {
  const { title, schema, path, value, required, bare, onChange } = props;
  const items = Array.isArray(value) ? value : [];
  const itemSchema = childSchema(schema, 0);
  const set = (next: Json[]) => onChange(next.length > 0 || required || bare ? next : undefined);
  return (
    <Group {...props} size={items.length}>
      {items.map((item, i) => (
        <div class="item" key={i}>
          <Field
            bare
            title={`${title} ${i + 1}`}
            schema={itemSchema}
            path={[...path, i]}
            value={item}
            onChange={(changed) => set(items.with(i, changed ?? ""))}
          />
          {i > 0 && (
            <Tool icon="up" text={`Move ${title} ${i + 1} up`} onClick={() => set(items.toSpliced(i, 1).toSpliced(i - 1, 0, item))} />
          )}
          <Tool icon="close" text={`Remove ${title} ${i + 1}`} onClick={() => set(items.toSpliced(i, 1))} />
        </div>
      ))}
      {items.length < (schema.maxItems ?? Infinity) && <Add text={`Add to ${title}`} onClick={() => set([...items, blank(itemSchema)])} />}
    </Group>
  );
}

function Pairs(props: FieldProps) {
  const { title, schema, path, value, required, bare, onChange } = props;
  const { faults } = useContext(FormContext);
  // While keys are being typed they may be empty or the same, which an object cannot hold.
  const [typed, setTyped] = useState<[string, Json][]>([]);
  const toObject = (pairs: [string, Json][]) => Object.fromEntries(pairs.filter(([key]) => key !== ""));
  const pairs = equal(toObject(typed), isObject(value) ? value : {}) ? typed : entries(value);
  const itemSchema = childSchema(schema, "");
  const set = (next: [string, Json][]) => {
    setTyped(next);
    onChange(next.some(([key]) => key !== "") || required || bare ? toObject(next) : undefined);
  };
  const problem = (key: string, item: Json, i: number) => {
    if (key === "") return equal(item, blank(itemSchema)) ? "" : "Give this value a key.";
    return pairs.findIndex(([other]) => other === key) < i ? "This key is there already." : "";
  };
  return (
    <Group {...props} size={pairs.length}>
      {pairs.map(([key, item], i) => (
        <div class="item pair" key={i}>
          <input
            ref={(input) => input?.setCustomValidity(problem(key, item, i))}
            aria-label={`${title} key ${i + 1}`}
            aria-invalid={faults.some((fault) => equal([...fault.path], [...path, key]))}
            placeholder="Key"
            autocapitalize="none"
            spellcheck={false}
            value={key}
            onInput={(event) => set(pairs.with(i, [event.currentTarget.value, item]))}
          />
          <Field
            bare
            title={`${title} value ${i + 1}`}
            schema={itemSchema}
            path={[...path, key]}
            value={item}
            onChange={(changed) => set(pairs.with(i, [key, changed ?? ""]))}
          />
          <Tool icon="close" text={`Remove ${title} ${key}`} onClick={() => set(pairs.toSpliced(i, 1))} />
        </div>
      ))}
      <Add text={`Add to ${title}`} onClick={() => set([...pairs, ["", blank(itemSchema)]])} />
    </Group>
  );
}
