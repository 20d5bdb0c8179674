import { useEffect } from "preact/hooks";
import { may } from "../api/access";
import { kindById } from "../api/kinds";
import { useObjects } from "../api/live";
import { Store, useStore } from "../model/store";
import { useLoad } from "../ui/hooks";

const storageKey = "outrigger.namespace";

/** The namespace that lists show. Empty means all. */
export const chosenNamespace = new Store(sessionStorage.getItem(storageKey) ?? "");

function choose(namespace: string): void {
  sessionStorage.setItem(storageKey, namespace);
  chosenNamespace.set(namespace);
}

export function forgetNamespace(): void {
  sessionStorage.removeItem(storageKey);
}

/** Finds where the user can learn the namespaces: from their list, or else from that of their own projects. */
async function findSource() {
  for (const kind of [kindById("namespaces"), kindById("projects.project.openshift.io")]) {
    if (kind && (await may("list", kind))) return { kind, all: kind.id === "namespaces" };
  }
  return { kind: undefined, all: false };
}

export function NamespaceChoice({ user }: { user: string }) {
  const chosen = useStore(chosenNamespace);
  const source = useLoad("source", findSource).value;
  const listed = useObjects(source?.kind && { kind: source.kind });
  const names = listed.items.map(({ metadata }) => metadata.name).sort();
  const settled = source && (!source.kind || listed.state !== "loading");
  const home = settled && !source.all ? (names[0] ?? /^system:serviceaccount:([^:]+)/.exec(user)?.[1] ?? "default") : "";
  useEffect(() => chosenNamespace.set(sessionStorage.getItem(storageKey) ?? home), [home]);

  if (!settled) return <span class="namespace" />;
  return (
    <div class="namespace">
      <label for="namespace" class="wide">
        Namespace
      </label>
      {names.length > 0 ? (
        <select id="namespace" aria-label="Namespace" value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
          <option value="">All namespaces</option>
          {[...new Set([...names, chosen])].filter(Boolean).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      ) : (
        <input
          id="namespace"
          key={home}
          aria-label="Namespace"
          placeholder="All namespaces"
          autocapitalize="none"
          defaultValue={sessionStorage.getItem(storageKey) ?? home}
          onChange={(event) => choose(event.currentTarget.value.trim().replace(/^\.+$/, ""))}
        />
      )}
    </div>
  );
}
