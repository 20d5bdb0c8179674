import { useState } from "preact/hooks";
import { useMay } from "../api/access";
import { call, hasCode, messageOf, query } from "../api/http";
import { kindOf, pathOf } from "../api/kinds";
import { keepDraft } from "../editor/drafts";
import { counted } from "../model/format";
import { equal, toJson } from "../model/json";
import { type ApiObject, contentOf, type Owner } from "../model/object";
import type { Secrecy } from "../model/secrets";
import { go, href } from "../shell/route";
import { Diff } from "../ui/Diff";
import { useAction, useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Ago, Badge, Empty, Failure, Waiting } from "../ui/parts";
import type { Subject } from "./subject";

type Version = { revision: number; operation: string; time?: string; author?: string; object?: ApiObject };
type Retained = { versions: Version[]; earlier?: { uid: string; time?: string; author?: string }[]; why?: string };

async function fetchHistory({ kind, namespace, name }: Subject, uid: string): Promise<Retained> {
  try {
    const reply = await call<Retained & { kind: string }>(pathOf(kind, namespace, name) + query({ history: "true", uid }));
    return reply.kind === "History" ? reply : { versions: [] };
  } catch (error) {
    if (hasCode(error, 400, 404)) return { versions: [], why: error.code === 400 ? messageOf(error) : undefined };
    throw error;
  }
}

async function isGone(owner: Owner, namespace?: string): Promise<boolean> {
  const kind = kindOf(owner.apiVersion, owner.kind);
  if (!kind) return false;
  return call<ApiObject>(pathOf(kind, namespace, owner.name)).then(
    (found) => found.metadata.uid !== owner.uid,
    (error) => hasCode(error, 404),
  );
}

/** Opens the editor on an old version, so that an undo has the same diff, checks and trial as any change. */
async function restore({ kind, namespace, name }: Subject, base: ApiObject | undefined, old: ApiObject): Promise<void> {
  const owners = old.metadata.ownerReferences ?? [];
  const gone = await Promise.all(owners.map((owner) => isGone(owner, namespace)));
  const left = owners.filter((_, i) => !gone[i]); // or the collector would delete it again
  const content = contentOf({ ...old, metadata: { ...old.metadata, ownerReferences: left.length > 0 ? left : undefined } });
  const page = base ? href(kind, { namespace, name, view: "edit" }) : href(kind, { view: "new" });
  keepDraft(page, { base, content, reviewAtOnce: true });
  go(page);
}

export function History({ subject, object, secrecy }: { subject: Subject; object?: ApiObject; secrecy: Secrecy }) {
  const { kind, namespace, name } = subject;
  const [uid, setUid] = useState("");
  const key = `${uid}/${object?.metadata.uid}/${object && toJson(contentOf(object))}`;
  const { value: history, error } = useLoad(key, () => fetchHistory(subject, uid));
  const mayRestore = useMay(object ? "update" : "create", kind, namespace, object && name);
  const restoring = useAction();
  if (!history) return <Waiting error={error} />;
  const { versions, earlier = [] } = history;
  if (versions.length === 0) return <Empty>{history.why ?? "No history is kept."}</Empty>;
  return (
    <>
      {(earlier.length > 0 || uid) && (
        <div class="toolbar">
          <select aria-label="Object" value={uid} onChange={(event) => setUid(event.currentTarget.value)}>
            <option value="">The latest object of this name</option>
            {[...new Set([...earlier.map((other) => other.uid), uid])].filter(Boolean).map((other) => (
              <option key={other} value={other}>
                An earlier one, deleted {earlier.find((one) => one.uid === other)?.time} ({other.slice(0, 8)})
              </option>
            ))}
          </select>
        </div>
      )}
      <Failure error={restoring.error} />
      <ol class="history">
        {versions.map(({ revision, operation, time, author, object: then }, i) => {
          const previous = versions[i + 1];
          const gap = revision - (previous?.revision ?? 0) - 1;
          const present = then && object && equal(contentOf(then), contentOf(object));
          const undoes = i === 1 && !uid;
          return (
            <li key={revision}>
              <header>
                <h2>Revision {revision}</h2>
                {i === 0 && present && <Badge tone="good">Current</Badge>}
                <span class="muted">
                  {operation}d {author && `by ${author}`} <Ago time={time} />
                </span>
                {then && !present && mayRestore && (
                  <button type="button" class="small" onClick={() => restoring.run(() => restore(subject, object, then))}>
                    <Icon name="undo" />
                    {undoes ? "Undo to this" : "Restore this"}
                  </button>
                )}
              </header>
              {then && <Diff before={previous?.object} after={then} secrecy={secrecy} />}
              {gap > 0 && <p class="gap">{counted(gap, "revision")} before this one no longer kept</p>}
            </li>
          );
        })}
      </ol>
    </>
  );
}
