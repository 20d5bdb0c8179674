import { useMay } from "../api/access";
import type { Kind } from "../api/kinds";
import { useStore } from "../model/store";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { href } from "../shell/route";
import { Icon } from "../ui/Icon";
import { Heading, Tabs } from "../ui/parts";

export function KindHeading({ kind, view }: { kind: Kind; view: "" | "reference" }) {
  const mayCreate = useMay("create", kind, useStore(chosenNamespace) || "default");
  const tabs = [
    { view: "", text: "Objects", href: href(kind) },
    { view: "reference", text: "Reference", href: href(kind, { view: "reference" }) },
  ];
  return (
    <>
      <Heading title={kind.title} above={kind.apiVersion}>
        {mayCreate && (
          <a class="button primary" href={href(kind, { view: "new" })}>
            <Icon name="plus" />
            Create
          </a>
        )}
      </Heading>
      <Tabs current={view} tabs={tabs} />
    </>
  );
}
