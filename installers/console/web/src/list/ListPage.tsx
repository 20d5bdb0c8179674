import { useMemo, useState } from "preact/hooks";
import { useMay } from "../api/access";
import { hasCode } from "../api/http";
import type { Kind } from "../api/kinds";
import { type Live, useLive } from "../api/live";
import { counted } from "../model/format";
import { useStore } from "../model/store";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { go, href } from "../shell/route";
import { Badge, Empty, Failure, Search, Waiting } from "../ui/parts";
import { KindHeading } from "./KindHeading";
import { Rows } from "./Rows";
import { byName, filterRows, type Order, type Row, sortRows, tableForm } from "./table";

const pageSize = 50;

export function ListPage({ kind }: { kind: Kind }) {
  const chosen = useStore(chosenNamespace);
  const namespace = kind.namespaced ? chosen : "";
  const mayList = useMay("list", kind, namespace);
  return (
    <>
      <KindHeading kind={kind} view="" />
      {mayList === undefined && <Waiting />}
      {mayList && <List key={namespace} kind={kind} namespace={namespace} />}
      {mayList === false && <Unlisted kind={kind} namespace={namespace} />}
    </>
  );
}

function Unlisted({ kind, namespace }: { kind: Kind; namespace: string }) {
  const [name, setName] = useState("");
  const open = (event: Event) => {
    event.preventDefault();
    go(href(kind, { namespace: namespace || "default", name: name.trim() }));
  };
  const where = !kind.namespaced ? "." : namespace ? ` in ${namespace}.` : " in all namespaces. Choose one above.";
  return (
    <div class="card">
      <Empty>{kind.verbs.includes("list") ? `You may not list ${kind.title}${where}` : `${kind.title} cannot be listed.`}</Empty>
      {kind.verbs.includes("get") && (
        <form class="by-name" onSubmit={open}>
          <input required aria-label="Name" placeholder="Name" value={name} onInput={(event) => setName(event.currentTarget.value)} />
          <button type="submit">Open by name</button>
        </form>
      )}
    </div>
  );
}

type Choices = { filter: string; order: Order; page: number; wide: boolean };

/** What was chosen in each list, so that coming back from an object loses no place. */
const remembered = new Map<string, Choices>();

function List({ kind, namespace }: { kind: Kind; namespace: string }) {
  const live = useLive({ kind, namespace }, tableForm);
  const key = `${kind.id}/${namespace}`;
  const [choices, setChoices] = useState(
    remembered.get(key) ?? { filter: "", order: { by: byName, descending: false }, page: 0, wide: false },
  );
  const choose = (change: Partial<Choices>) => {
    remembered.set(key, { ...choices, ...change });
    setChoices({ ...choices, ...change });
  };
  const { filter, order, wide } = choices;
  const sorted = useMemo(() => sortRows(live.items, order), [live.items, order]);
  const rows = useMemo(() => filterRows(sorted, filter), [sorted, filter]);
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.max(0, Math.min(choices.page, pages - 1));
  return (
    <>
      <div class="toolbar">
        <Search what="Filter" value={filter} onInput={(filter) => choose({ filter, page: 0 })} />
        {live.items[0]?.columns.some((column) => column.priority) && (
          <label class="check">
            <input type="checkbox" checked={wide} onChange={() => choose({ wide: !wide })} />
            All columns
          </label>
        )}
        <span class="count">
          {rows.length < sorted.length && `${rows.length.toLocaleString("en")} of `}
          {counted(sorted.length, "object")}
        </span>
        <Freshness state={live.state} />
      </div>
      <Failure error={hasCode(live.error, 0) ? undefined : live.error} />
      {rows.length > 0 ? (
        <Rows
          kind={kind}
          rows={rows.slice(page * pageSize, (page + 1) * pageSize)}
          withNamespace={kind.namespaced && !namespace}
          wide={wide}
          order={order}
          onOrder={(order) => choose({ order, page: 0 })}
        />
      ) : (
        <div class="card">
          <Empty>{emptyText(live, kind, namespace)}</Empty>
        </div>
      )}
      {pages > 1 && <Pager page={page} pages={pages} onPage={(page) => choose({ page })} />}
    </>
  );
}

function emptyText(live: Live<Row>, kind: Kind, namespace: string): string {
  if (live.state === "loading") return "Loading…";
  if (live.items.length > 0) return "Nothing matches the filter.";
  return live.state === "retrying" ? "The list could not be read." : `There are no ${kind.title}${namespace && ` in ${namespace}`}.`;
}

function Freshness({ state }: { state: Live<Row>["state"] }) {
  const text = { loading: "Loading", watching: "Live", polling: "Every 5 s", retrying: "Reconnecting" }[state];
  return <Badge tone={state === "retrying" ? "warn" : state === "loading" ? "plain" : "good"}>{text}</Badge>;
}

function Pager({ page, pages, onPage }: { page: number; pages: number; onPage: (page: number) => void }) {
  const turn = (text: string, to: number) => (
    <button type="button" aria-disabled={to < 0 || to >= pages} onClick={() => onPage(Math.max(0, Math.min(to, pages - 1)))}>
      {text}
    </button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      {turn("Previous", page - 1)}
      <select aria-label="Page" value={page} onChange={(event) => onPage(Number(event.currentTarget.value))}>
        {[...Array(pages).keys()].map((i) => (
          <option key={i} value={i}>
            Page {i + 1} of {pages}
          </option>
        ))}
      </select>
      {turn("Next", page + 1)}
    </nav>
  );
}
