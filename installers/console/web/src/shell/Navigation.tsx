import { useRef, useState } from "preact/hooks";
import { usableKinds } from "../api/access";
import type { Kind } from "../api/kinds";
import { useStore } from "../model/store";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Search } from "../ui/parts";
import { chosenNamespace } from "./NamespaceChoice";
import { href } from "./route";

type Section = { title: string; kinds: Kind[]; open: boolean };

const standardSections: [title: string, groups: RegExp][] = [
  ["Server", /^outrigger\.io$/],
  ["Core", /^$/],
  ["Access", /^(rbac\.)?auth\w+\.k8s\.io$/],
  ["Workloads", /^(apps|batch|autoscaling|networking\.k8s\.io)$/],
  ["OpenShift", /\.openshift\.io$/],
  ["More", /\.k8s\.io$|^search\.karmada\.io$/],
];

/** The device's own groups come first, and open, since they are what its users come for. */
function sectionsOf(kinds: Kind[]): Section[] {
  const byTitle = Map.groupBy(
    kinds.toSorted((a, b) => a.title.localeCompare(b.title)),
    (kind) => standardSections.find(([, groups]) => groups.test(kind.group))?.[0] ?? kind.group,
  );
  const standard = standardSections.map(([title]) => title);
  const own = [...byTitle.keys()].filter((title) => !standard.includes(title)).sort();
  return [...own, ...standard]
    .map((title) => ({ title, kinds: byTitle.get(title) ?? [], open: own.includes(title) || title === "Server" }))
    .filter((section) => section.kinds.length > 0);
}

export function Navigation({ kinds, currentId }: { kinds: Kind[]; currentId: string }) {
  const namespace = useStore(chosenNamespace);
  const loaded = useLoad(namespace, () => usableKinds(namespace), 60).value;
  const usable = useRef(loaded); // the menu stays while that of another namespace loads
  usable.current = loaded ?? usable.current;
  const [filter, setFilter] = useState("");
  const wanted = filter.trim().toLowerCase();
  const shown = kinds.filter((kind) => usable.current?.(kind) && (kind.id.includes(wanted) || kind.shortNames.includes(wanted)));
  const link = (kind: Kind, beside: Kind[]) => (
    <a key={kind.id} href={href(kind)} title={kind.id} aria-current={kind.id === currentId ? "page" : undefined}>
      <span>{kind.title}</span>
      {beside.some((other) => other !== kind && other.title === kind.title) && <small>{kind.group}</small>}
    </a>
  );
  return (
    <nav class="side" aria-label="Kinds">
      <Search what="Find a kind" value={filter} onInput={setFilter} />
      <a href="#/" aria-current={currentId ? undefined : "page"}>
        <Icon name="gauge" />
        Overview
      </a>
      {sectionsOf(shown).map(({ title, kinds, open }) => (
        <details key={title} open={open || wanted !== "" || kinds.some((kind) => kind.id === currentId)}>
          <summary>
            <Icon name="chevron" />
            <span>{title}</span>
          </summary>
          {kinds.map((kind) => link(kind, kinds))}
        </details>
      ))}
      {wanted && shown.length === 0 && <p class="empty">No kind matches.</p>}
    </nav>
  );
}
