import { useState } from "preact/hooks";
import { kindOf } from "../api/kinds";
import { decodeText } from "../model/base64";
import { label } from "../model/format";
import { at, entries, isObject, type Json, type JsonObject, type Path, withKey } from "../model/json";
import { type ApiObject, type Condition, conditionsOf, type Owner, readable } from "../model/object";
import { childSchema, hasField, type Schema } from "../model/schema";
import { hidden, holdsSecrets, type Secrecy } from "../model/secrets";
import { href } from "../shell/route";
import { Ago, Badge, Card, Empty, Reveal, toneOf } from "../ui/parts";
import { Events } from "./Events";
import type { Subject } from "./subject";

export function Details({ subject, object, secrecy }: { subject: Subject; object: ApiObject; secrecy: Secrecy }) {
  const { apiVersion, kind, metadata, status, ...rest } = readable(object);
  const conditions = conditionsOf(object);
  const state = isObject(status) ? withKey(status, "conditions", undefined) : {};
  const [settings, path]: [JsonObject, Path] = entries(rest).length === 1 && isObject(rest.spec) ? [rest.spec, ["spec"]] : [rest, []];
  const { uid } = object.metadata;
  return (
    <div class="columns">
      <div>
        <Part title="Settings" value={settings} path={path} schema={subject.schema} secrecy={secrecy} />
        {entries(state).length > 0 && <Part title="Status" value={state} path={["status"]} schema={subject.schema} secrecy={secrecy} />}
      </div>
      <div>
        {conditions.length > 0 && <Conditions conditions={conditions} />}
        {uid && <Events title="Events" namespace={subject.namespace} fields={`involvedObject.uid=${uid}`} />}
        <About object={object} />
      </div>
    </div>
  );
}

type ValueProps = { value: Json; path: Path; schema: Schema; secrecy: Secrecy };

function Part({ title, value, path, schema, secrecy }: ValueProps & { title: string; value: JsonObject }) {
  const [revealed, setRevealed] = useState(false);
  const action = holdsSecrets(value, secrecy, path) && <Reveal shown={revealed} onChange={setRevealed} />;
  return (
    <Card title={title} action={action}>
      {entries(value).length > 0 ? (
        <Value value={value} path={path} schema={path.reduce(childSchema, schema)} secrecy={revealed ? () => false : secrecy} />
      ) : (
        <Empty>Nothing is set.</Empty>
      )}
    </Card>
  );
}

function Value({ value, path, schema, secrecy }: ValueProps) {
  const below = (key: string | number, item: Json) => (
    <Value value={item} path={[...path, key]} schema={childSchema(schema, key)} secrecy={secrecy} />
  );
  if (Array.isArray(value) && value.length > 0) {
    return (
      <ul class="values">
        {value.map((item, i) => (
          <li key={i}>{below(i, item)}</li>
        ))}
      </ul>
    );
  }
  if (entries(value).length > 0) {
    return (
      <dl>
        {entries(value).map(([key, item]) => (
          <div key={key} class={isObject(Array.isArray(item) ? item[0] : item) ? "nested" : undefined}>
            <dt title={childSchema(schema, key).description}>{hasField(schema, key) ? label(key) : key}</dt>
            <dd>{below(key, item)}</dd>
          </div>
        ))}
      </dl>
    );
  }
  if (typeof value === "object" || value === "") return <span class="muted">{value === null ? "null" : "empty"}</span>;
  if (secrecy(path)) return <span class="value">{hidden}</span>;
  return <span class="value">{schema.format === "byte" ? (decodeText(`${value}`) ?? `base64: ${value}`) : `${value}`}</span>;
}

function Conditions({ conditions }: { conditions: Condition[] }) {
  return (
    <Card title="Conditions">
      <ul class="entries">
        {conditions.map(({ type, status, reason, message, since, stale }) => (
          <li key={type}>
            <div>
              <strong>{type}</strong>
              <Badge tone={stale || !/Ready$|^(Available|Established)$/.test(type) ? "plain" : toneOf(status)}>{status}</Badge>
              <span class="muted">{stale ? "of an earlier version" : reason}</span>
              <Ago time={since} />
            </div>
            {message && <p>{message}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function About({ object: { metadata } }: { object: ApiObject }) {
  const chips = (texts: string[] = []) => texts.length > 0 && texts.map((text) => <code key={text}>{text}</code>);
  const pairs = (key: string) => chips(entries(at(readable({ metadata }), ["metadata", key])).map((pair) => pair.join(": ")));
  const owner = ({ apiVersion, kind, name, uid }: Owner) => {
    const known = kindOf(apiVersion, kind);
    return (
      <a key={uid} href={known && href(known, { namespace: metadata.namespace, name })}>
        {kind} {name}
      </a>
    );
  };
  const facts = Object.entries({
    Created: metadata.creationTimestamp && <Ago time={metadata.creationTimestamp} />,
    Labels: pairs("labels"),
    Annotations: pairs("annotations"),
    Owners: metadata.ownerReferences?.map(owner),
    Finalizers: chips(metadata.finalizers),
    UID: metadata.uid && <span class="value">{metadata.uid}</span>,
  }).filter(([, content]) => content);
  if (facts.length === 0) return null;
  return (
    <Card title="Metadata">
      <dl>
        {facts.map(([name, content]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd class="chips">{content}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
