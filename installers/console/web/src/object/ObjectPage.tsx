import { useMemo, useState } from "preact/hooks";
import { useMay } from "../api/access";
import { hasCode } from "../api/http";
import { useObjects } from "../api/live";
import { Editor } from "../editor/Editor";
import { type ApiObject, conditionsOf, contentOf, readable } from "../model/object";
import { holdsSecrets, mask, type Secrecy, secrecyOf } from "../model/secrets";
import { toYaml } from "../model/yaml";
import { href } from "../shell/route";
import { Badge, Copy, Failure, Heading, Notice, Reveal, Tabs, toneOf, Waiting } from "../ui/parts";
import { Delete } from "./Delete";
import { Details } from "./Details";
import { History } from "./History";
import type { Subject } from "./subject";

export function ObjectPage({ subject, view }: { subject: Subject; view: string }) {
  const { kind, schema, namespace, name } = subject;
  const live = useObjects({ kind, namespace, name });
  const object = live.items.find(({ metadata }) => metadata.name === name);
  const secrecy = useMemo(() => secrecyOf(kind, schema), [kind, schema]);
  const mayUpdate = useMay("update", kind, namespace, name);
  const mayDelete = useMay("delete", kind, namespace, name);
  const to = (view?: string) => href(kind, { namespace, name, view });
  const absent = !object && (live.state === "watching" || live.state === "polling");
  const above = (
    <>
      <a href={href(kind)}>{kind.title}</a>
      {namespace && ` in ${namespace}`}
    </>
  );

  if (view === "edit" && mayUpdate !== false) {
    const start = object && { base: object, content: contentOf(object) };
    return (
      <>
        <Heading title={`Edit ${name}`} above={above} />
        <Editor kind={kind} schema={schema} page={to("edit")} back={to()} start={mayUpdate && start}>
          {absent ? <Notice tone="warn">This {kind.name} does not exist.</Notice> : <Waiting error={live.error} />}
        </Editor>
      </>
    );
  }
  const tabs = Object.entries({ "": "Details", yaml: "YAML", history: "History" }).map(([view, text]) => ({ view, text, href: to(view) }));
  const current = view === "yaml" || view === "history" ? view : "";
  return (
    <>
      <Heading title={name} above={above} beside={object && <State object={object} />}>
        {object && mayDelete && <Delete subject={subject} uid={object.metadata.uid} />}
        {object && mayUpdate && (
          <a class="button primary" href={to("edit")}>
            Edit
          </a>
        )}
      </Heading>
      <Tabs current={current} tabs={tabs} />
      <Failure error={hasCode(live.error, 0) ? undefined : live.error} />
      {live.state === "loading" && <Waiting />}
      {absent && <Notice tone="warn">This {kind.name} does not exist. If it has been deleted, its history may still have it.</Notice>}
      {object && current === "" && <Details subject={subject} object={object} secrecy={secrecy} />}
      {object && current === "yaml" && <Yaml object={object} secrecy={secrecy} />}
      {(object || absent) && current === "history" && <History subject={subject} object={object} secrecy={secrecy} />}
    </>
  );
}

function State({ object }: { object: ApiObject }) {
  if (object.metadata.deletionTimestamp) return <Badge tone="warn">Deleting</Badge>;
  const ready = conditionsOf(object).find(({ type }) => type === "Ready");
  if (!ready) return null;
  if (ready.stale) return <Badge tone="warn">Updating</Badge>;
  return <Badge tone={toneOf(ready.status)}>{ready.status === "True" ? "Ready" : "Not ready"}</Badge>;
}

function Yaml({ object, secrecy }: { object: ApiObject; secrecy: Secrecy }) {
  const [revealed, setRevealed] = useState(false);
  const plain = readable(object);
  const secret = holdsSecrets(plain, secrecy);
  const text = toYaml(revealed ? plain : mask(plain, secrecy));
  return (
    <div class="code">
      <div class="tools">
        {secret && <Reveal shown={revealed} onChange={setRevealed} />}
        {(revealed || !secret) && <Copy text={text} what="YAML" />}
      </div>
      <pre>{text}</pre>
    </div>
  );
}
