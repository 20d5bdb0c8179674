import { useMay } from "../api/access";
import type { Kind } from "../api/kinds";
import type { Schema } from "../model/schema";
import { useStore } from "../model/store";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { href } from "../shell/route";
import { Heading, Notice, Waiting } from "../ui/parts";
import { Editor } from "./Editor";

export function CreatePage({ kind, schema }: { kind: Kind; schema: Schema }) {
  const chosen = useStore(chosenNamespace) || "default";
  const allowed = useMay("create", kind, chosen);
  const content = {
    apiVersion: kind.apiVersion,
    kind: kind.name,
    metadata: kind.namespaced ? { namespace: chosen } : {},
    ...(schema.properties?.spec?.type === "object" && { spec: {} }),
  };
  return (
    <>
      <Heading title={`New ${kind.name}`} above={<a href={href(kind)}>{kind.title}</a>} />
      <Editor kind={kind} schema={schema} page={href(kind, { view: "new" })} back={href(kind)} start={allowed ? { content } : undefined}>
        {allowed === false ? <Notice tone="warn">You may not create {kind.title} here.</Notice> : <Waiting />}
      </Editor>
    </>
  );
}
