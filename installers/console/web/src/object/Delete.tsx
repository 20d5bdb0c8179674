import { useRef } from "preact/hooks";
import { send } from "../api/http";
import { pathOf } from "../api/kinds";
import { go, href } from "../shell/route";
import { useAction } from "../ui/hooks";
import { Failure } from "../ui/parts";
import type { Subject } from "./subject";

export function Delete({ subject: { kind, namespace, name }, uid }: { subject: Subject; uid?: string }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const asked = useRef(uid); // another object may take the name while the question is open
  const { busy, error, run } = useAction();
  const ask = () => {
    asked.current = uid;
    dialog.current?.showModal();
  };
  const remove = async () => {
    const body = { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid: asked.current } };
    await send(pathOf(kind, namespace, name), { method: "DELETE", body });
    go(href(kind));
  };
  return (
    <>
      <button type="button" onClick={ask}>
        Delete
      </button>
      <dialog ref={dialog} aria-labelledby="delete-title">
        <h2 id="delete-title">
          Delete {kind.name} {name}?
        </h2>
        <p class="muted">{kind.id === "namespaces" ? "All that is in it goes too, with its history." : "Whatever it owns goes too."}</p>
        <Failure error={error} />
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="button" class="danger" aria-busy={busy} onClick={() => run(remove)}>
            Delete {kind.name}
          </button>
        </div>
      </dialog>
    </>
  );
}
