import { serverNow } from "../api/http";
import type { Kind } from "../api/kinds";
import { span } from "../model/format";
import { href } from "../shell/route";
import { useTick } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Badge, toneOf } from "../ui/parts";
import { byName, byNamespace, type Cell, type Order, type Row } from "./table";

type Props = { kind: Kind; rows: Row[]; withNamespace: boolean; wide: boolean; order: Order; onOrder: (order: Order) => void };

export function Rows({ kind, rows, withNamespace, wide, order, onOrder }: Props) {
  useTick(5);
  const columns = (rows[0]?.columns ?? [])
    .map((column, index) => ({ ...column, index }))
    .filter((column) => column.format !== "name" && column.name !== "Name" && (wide || !column.priority));
  const heading = (by: number, text: string, description?: string) => (
    <th key={by} scope="col" aria-sort={order.by !== by ? undefined : order.descending ? "descending" : "ascending"}>
      <button type="button" title={description} onClick={() => onOrder({ by, descending: order.by === by && !order.descending })}>
        {text}
        <Icon name="up" />
      </button>
    </th>
  );
  return (
    <div class="card scrolls">
      <table class="rows" aria-label={kind.title}>
        <thead>
          <tr>
            {heading(byName, "Name")}
            {withNamespace && heading(byNamespace, "Namespace")}
            {columns.map((column) => heading(column.index, column.name, column.description))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ metadata, cells }) => (
            <tr key={`${metadata.namespace}/${metadata.name}`}>
              <th scope="row">
                <a href={href(kind, metadata)}>{metadata.name}</a> {metadata.deletionTimestamp && <Badge tone="warn">Deleting</Badge>}
              </th>
              {withNamespace && <td data-label="Namespace">{metadata.namespace}</td>}
              {columns.map(({ index, name }) => (
                <td key={index} data-label={name}>
                  {show(cells[index] ?? "", name)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function show(cell: Cell, column: string) {
  if (cell === "") return null;
  if (typeof cell === "object") return span((serverNow() - cell.since) / 1000);
  const text = `${cell}`;
  const isState = /^(Ready|State|Status|Phase)$/.test(column) && /^[A-Za-z]+$/.test(text);
  return isState ? <Badge tone={toneOf(text)}>{text}</Badge> : <span>{text.length > 300 ? `${text.slice(0, 300)}…` : text}</span>;
}
