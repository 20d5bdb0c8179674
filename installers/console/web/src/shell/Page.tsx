import { discover, fetchSchema, type Kind, kindById } from "../api/kinds";
import { CreatePage } from "../editor/CreatePage";
import { ListPage } from "../list/ListPage";
import { ObjectPage } from "../object/ObjectPage";
import { Overview } from "../overview/Overview";
import { ReferencePage } from "../reference/ReferencePage";
import { useLoad } from "../ui/hooks";
import { Empty, Heading, Waiting } from "../ui/parts";
import type { Route } from "./route";

export function Page({ route }: { route: Route }) {
  if (!route.kindId) return <Overview />;
  const kind = kindById(route.kindId);
  if (!kind) return <UnknownKind id={route.kindId} />;
  const isList = route.names.length === 0 && route.view !== "new" && route.view !== "reference";
  return isList ? <ListPage key={kind.id} kind={kind} /> : <PageWithSchema key={kind.id} kind={kind} route={route} />;
}

function PageWithSchema({ kind, route: { names, view } }: { kind: Kind; route: Route }) {
  const { value: schema, error } = useLoad(kind.id, () => fetchSchema(kind));
  if (!schema) return <Waiting error={error} />;
  const [namespace, name] = kind.namespaced ? names : [undefined, ...names];
  if (name) return <ObjectPage key={names.join("/")} subject={{ kind, schema, namespace, name }} view={view} />;
  return view === "new" ? <CreatePage kind={kind} schema={schema} /> : <ReferencePage kind={kind} schema={schema} />;
}

function UnknownKind({ id }: { id: string }) {
  useLoad(id, discover, 5); // its plugin may be starting
  return (
    <>
      <Heading title="Not found" />
      <Empty>The server has no kind “{id}”. Its plugin may be off.</Empty>
    </>
  );
}
