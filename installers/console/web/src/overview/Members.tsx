import { useMay } from "../api/access";
import { type Kind, kindById } from "../api/kinds";
import { type Live, useObjects } from "../api/live";
import { counted } from "../model/format";
import type { Metadata } from "../model/object";
import { href } from "../shell/route";
import { Badge, Card, Empty, toneOf, Waiting } from "../ui/parts";

/** A Plugin or a Peer. */
type Member = {
  metadata: Metadata;
  status: { state: string; lastError?: string; message?: string; memory?: string; restarts?: number; address?: string; self?: boolean };
};

/** The kind is missing if the user may not list it. */
type Roster = Live<Member> & { kind?: Kind };

export function useMembers(id: string): Roster {
  const served = kindById(id);
  const kind = useMay("list", served) ? served : undefined;
  return { ...useObjects<Member>(kind && { kind }), kind };
}

/** Counts what outrigger status calls a problem. */
export function troubled({ items }: Roster): number {
  return items.filter(({ status }) => ["Failed", "Restarting", "Lost"].includes(status.state)).length;
}

export function Members({ roster: { kind, items, state, error }, none }: { roster: Roster; none: string }) {
  if (!kind) return null;
  return (
    <Card title={kind.title}>
      {items.length === 0 && (state === "loading" || error ? <Waiting error={error} /> : <Empty>{none}</Empty>)}
      <ul class="entries">
        {items.map(({ metadata, status }) => (
          <li key={metadata.name}>
            <div>
              <a href={href(kind, metadata)}>{metadata.name}</a>
              <Badge tone={toneOf(status.state)}>{status.state}</Badge>
              <span class="muted end">
                {[status.self && "this server", status.address, status.restarts && counted(status.restarts, "restart"), status.memory]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </div>
            {(status.lastError ?? status.message) && <p class="problem">{status.lastError ?? status.message}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
