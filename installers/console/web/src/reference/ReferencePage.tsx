import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Kind } from "../api/kinds";
import { KindHeading } from "../list/KindHeading";
import { childSchema, fieldNames, limitsOf, type Schema, shapeOf, typeText } from "../model/schema";
import { useStore } from "../model/store";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { Icon } from "../ui/Icon";
import { Card, Copy, Empty } from "../ui/parts";
import { type Command, curlLines, kubectlLines } from "./commands";

export function ReferencePage({ kind, schema }: { kind: Kind; schema: Schema }) {
  const namespace = useStore(chosenNamespace) || "default";
  return (
    <>
      <KindHeading kind={kind} view="reference" />
      <div class="columns">
        <Card title="Fields">
          {schema.description && <p class="lead">{schema.description}</p>}
          {fieldNames(schema).length > 0 ? <Fields schema={schema} depth={0} /> : <Empty>This kind describes no fields.</Empty>}
        </Card>
        <div>
          <Commands title="kubectl" commands={kubectlLines(kind, namespace)} />
          <Commands title="curl" commands={curlLines(kind, namespace, location.origin)}>
            With your token in <code>$TOKEN</code>, and <code>ca.crt</code> from the server’s <code>pki</code> folder.
          </Commands>
        </div>
      </div>
    </>
  );
}

function Fields({ schema, depth }: { schema: Schema; depth: number }) {
  const names = fieldNames(schema).filter((name) => depth > 0 || !["apiVersion", "kind", "metadata"].includes(name));
  return (
    <ul class="reference">
      {names.map((name) => (
        <Entry key={name} name={name} schema={childSchema(schema, name)} required={schema.required?.includes(name)} depth={depth} />
      ))}
    </ul>
  );
}

/** Looks through lists and maps, to what they hold. */
function innermost(schema: Schema): Schema {
  const shape = shapeOf(schema);
  return shape === "list" || shape === "map" ? innermost(childSchema(schema, shape === "list" ? 0 : "")) : schema;
}

function Entry({ name, schema, required, depth }: { name: string; schema: Schema; required?: boolean; depth: number }) {
  const [open, setOpen] = useState(depth === 0);
  const inner = innermost(schema);
  const nested = fieldNames(inner).length > 0;
  const limits = [
    ...limitsOf(schema),
    ...(inner === schema ? [] : limitsOf(inner).map((limit) => `each ${limit}`)),
    ...(inner.enum ? [`one of ${inner.enum.join(", ")}`] : []),
    ...(schema["x-kubernetes-validations"] ?? []).map(({ rule, message }) => message ?? rule),
  ];
  return (
    <li>
      <div class="signature">
        {nested ? (
          <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
            <Icon name="chevron" />
            {name}
          </button>
        ) : (
          <strong>{name}</strong>
        )}
        <span class="muted">{typeText(schema)}</span>
        {required && <span class="limits">required</span>}
      </div>
      {schema.description && <p>{schema.description}</p>}
      {limits.length > 0 && <span class="limits">{limits.join(" · ")}</span>}
      {nested && open && <Fields schema={inner} depth={depth + 1} />}
    </li>
  );
}

function Commands({ title, commands, children }: { title: string; commands: Command[]; children?: ComponentChildren }) {
  return (
    <Card title={title}>
      {children && <p class="lead">{children}</p>}
      <ul class="entries commands">
        {commands.map(({ purpose, line }) => (
          <li key={purpose}>
            <div>
              <span class="muted">{purpose}</span>
              <Copy text={line} what={`${title} line: ${purpose}`} />
            </div>
            <pre>{line}</pre>
          </li>
        ))}
      </ul>
    </Card>
  );
}
