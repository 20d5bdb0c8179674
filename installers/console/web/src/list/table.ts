import { serverNow } from "../api/http";
import type { Form, Reply } from "../api/live";
import { parseSpan } from "../model/format";
import { type Json, toJson } from "../model/json";
import type { Metadata } from "../model/object";
import { hidden, soundsSecret } from "../model/secrets";

type Column = { name: string; type: string; format?: string; description?: string; priority?: number };

/** A moment in the past is kept as such, so that its age goes on counting. */
export type Cell = string | number | { since: number };

/** Holds little, since there may be tens of thousands. */
export type Row = { metadata: Metadata; columns: Column[]; cells: Cell[]; searchable: string };

type Table = Reply & { columnDefinitions?: Column[] | null; rows?: { cells: Json[]; object: { metadata: Metadata } }[] | null };

/** The server prints a list of words as JSON. */
function unlist(text: string): string {
  return /^\["[^"\\]*"(,"[^"\\]*")*\]$/.test(text) ? text.slice(2, -2).replaceAll('","', ", ") : text;
}

function cellOf(value: Json, column: Column | undefined): Cell {
  if (value === null || value === "" || value === "<none>") return "";
  if (typeof value === "number") return value;
  if (typeof value !== "string") return toJson(value);
  if (soundsSecret(column?.name ?? "")) return hidden;
  const isAge = column?.type === "date" || /^(Age|(First|Last) Seen)$/.test(column?.name ?? "");
  const seconds = isAge ? parseSpan(value) : undefined;
  return seconds === undefined ? unlist(value) : { since: serverNow() - seconds * 1000 };
}

export function tableForm(): Form<Row> {
  let columns: Column[] = []; // a watch names them only once
  return {
    accept: "application/json;as=Table;v=v1;g=meta.k8s.io",
    metadata: (row) => row.metadata,
    items: (table: Table) => {
      if (table.columnDefinitions?.length) columns = table.columnDefinitions;
      return (table.rows ?? []).map((row) => {
        const { name, namespace, deletionTimestamp, labels = {} } = row.object.metadata;
        const cells = row.cells.map((value, i) => cellOf(value, columns[i]));
        const words = [
          name,
          namespace,
          ...cells.filter((cell) => typeof cell !== "object"),
          ...Object.entries(labels).map((l) => l.join("=")),
        ];
        return { metadata: { name, namespace, deletionTimestamp }, columns, cells, searchable: words.join("\n").toLowerCase() };
      });
    },
  };
}

/** By a column's index, or by one of the two below. */
export type Order = { by: number; descending: boolean };
export const byNamespace = -1;
export const byName = -2;

const collator = new Intl.Collator("en", { numeric: true });

function sortKey(row: Row, by: number): string | number {
  const cell = by === byName ? row.metadata.name : by === byNamespace ? row.metadata.namespace : row.cells[by];
  return typeof cell === "object" ? -cell.since : (cell ?? "");
}

export function sortRows(rows: Row[], { by, descending }: Order): Row[] {
  const compare = (a: Row, b: Row, by: number) => {
    const [x, y] = [sortKey(a, by), sortKey(b, by)];
    return x === y ? 0 : typeof x === "number" && typeof y === "number" ? x - y : collator.compare(`${x}`, `${y}`);
  };
  return rows.toSorted((a, b) => (descending ? -1 : 1) * compare(a, b, by) || compare(a, b, byNamespace) || compare(a, b, byName));
}

/** Keeps the rows that have each word of the filter in a column, or in a label as KEY=VALUE. */
export function filterRows(rows: Row[], filter: string): Row[] {
  const words = filter.toLowerCase().split(/\s+/);
  return rows.filter((row) => words.every((word) => row.searchable.includes(word)));
}
