import { useMay } from "../api/access";
import { kindById, kindOf } from "../api/kinds";
import { useObjects } from "../api/live";
import type { Metadata } from "../model/object";
import { href } from "../shell/route";
import { Ago, Badge, Card, Empty, toneOf, Waiting } from "../ui/parts";

type Event = {
  metadata: Metadata;
  involvedObject: { apiVersion?: string; kind?: string; namespace?: string; name?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
};

const most = 10;

function timeOf(event: Event): string {
  return event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? "";
}

type Props = { title: string; namespace?: string; fields: string; withObjects?: boolean };

/** Shows the newest of the Events that a selector picks, or nothing if the user may not list them. */
export function Events({ title, namespace, fields, withObjects }: Props) {
  const kind = kindById("events");
  const allowed = useMay("list", kind, namespace);
  const live = useObjects<Event>(kind && allowed ? { kind, namespace, fields } : undefined);
  if (!kind || !allowed) return null;
  const newest = live.items.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a))).slice(0, most);
  return (
    <Card title={title} action={live.items.length > most && <a href={href(kind)}>All events</a>}>
      {newest.length > 0 ? (
        <ul class="entries">
          {newest.map((event) => (
            <li key={event.metadata.uid}>
              <div>
                {withObjects && <Involved object={event.involvedObject} />}
                <Badge tone={toneOf(event.type ?? "")}>{event.reason ?? event.type}</Badge>
                {(event.count ?? 0) > 1 && <span class="muted">{event.count} times</span>}
                <Ago time={timeOf(event)} />
              </div>
              <p>{event.message}</p>
            </li>
          ))}
        </ul>
      ) : live.state === "loading" || live.error ? (
        <Waiting error={live.error} />
      ) : (
        <Empty>None.</Empty>
      )}
    </Card>
  );
}

function Involved({ object }: { object: Event["involvedObject"] }) {
  const kind = kindOf(object.apiVersion ?? "v1", object.kind ?? "");
  return (
    <a href={kind && href(kind, object)}>
      {object.kind} {object.name}
    </a>
  );
}
