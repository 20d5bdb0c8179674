import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useMay } from "../api/access";
import type { Kind } from "../api/kinds";
import { changeSets } from "../api/trials";
import { Form } from "../form/Form";
import { at, equal } from "../model/json";
import { readable } from "../model/object";
import type { Schema } from "../model/schema";
import { holdsSecrets, mask, secrecyOf } from "../model/secrets";
import { toYaml } from "../model/yaml";
import { useAction } from "../ui/hooks";
import { Failure, Notice, Reveal } from "../ui/parts";
import { type Draft, dropDraft, keptDraft } from "./drafts";
import { Meanwhile, Review } from "./Review";
import { useEditing } from "./useEditing";
import { YamlEditor } from "./YamlEditor";

type Props = { kind: Kind; schema: Schema; page: string; back: string };

/** Shows its children until there is something to edit. From then on it stays, whatever becomes of the object. */
export function Editor({ start, children, ...props }: Props & { start: Draft | undefined; children: ComponentChildren }) {
  const first = useRef(keptDraft(props.page));
  const resumed = useRef(first.current !== undefined && !first.current.reviewAtOnce);
  first.current ??= start;
  return first.current ? <Editing {...props} first={first.current} resumed={resumed.current} /> : children;
}

function Editing({ kind, schema, page, back, first, resumed }: Props & { first: Draft; resumed: boolean }) {
  const editing = useEditing(kind, schema, page, first);
  const { draft, reviewed, overtaken, faults, answer, edit } = editing;
  const [revealed, setRevealed] = useState(false);
  const { busy, error, run } = useAction();
  const secrecy = useMemo(() => secrecyOf(kind, schema), [kind, schema]);
  const mayBeginTrials = useMay("create", changeSets()) ?? false; // known early, so that no button moves under the pointer
  const form = useRef<HTMLFormElement>(null);

  const submit = (event?: Event) => {
    event?.preventDefault();
    run(editing.review);
  };
  const switchTo = (yaml: boolean) => {
    if (yaml !== (draft.yaml !== undefined) && form.current?.reportValidity()) run(async () => editing.switchTo(yaml));
  };

  const opening = useRef(first.reviewAtOnce ? submit : undefined);
  useEffect(() => opening.current?.(), []);
  useLayoutEffect(() => {
    if (faults.length > 0) (form.current?.querySelector<HTMLElement>("[aria-invalid=true]") ?? form.current)?.focus();
  }, [faults]);

  if (answer) {
    return (
      <>
        <Notice tone="good">Done. This is the server’s answer.</Notice>
        <div class="code">
          <pre>{toYaml(mask(readable(answer), secrecy))}</pre>
        </div>
      </>
    );
  }
  const notices = overtaken && <Meanwhile change={overtaken} />;
  if (reviewed) {
    const onSave = (trialSeconds?: number) => run(() => editing.commit(reviewed, trialSeconds));
    return (
      <Review
        kind={kind}
        preview={reviewed}
        secrecy={secrecy}
        mayBeginTrials={mayBeginTrials}
        busy={busy}
        error={error}
        onBack={editing.leaveReview}
        onSave={onSave}
      >
        {notices}
      </Review>
    );
  }
  const secret = holdsSecrets(draft.content, secrecy);
  const standing = faults.filter((fault) => equal(fault.value, at(draft.content, fault.path)));
  return (
    <form class="editor" ref={form} tabIndex={-1} onSubmit={submit}>
      {resumed && <Notice tone="plain">This is what you had typed here. Cancel discards it.</Notice>}
      {notices}
      <div class="toolbar">
        <div class="switch">
          {["Form", "YAML"].map((text) => (
            <button
              key={text}
              type="button"
              aria-pressed={(text === "YAML") === (draft.yaml !== undefined)}
              onClick={() => switchTo(text === "YAML")}
            >
              {text}
            </button>
          ))}
        </div>
        {(secret || kind.id === "secrets") && <Reveal shown={revealed} onChange={setRevealed} />}
      </div>
      {draft.yaml === undefined ? (
        <Form
          kind={kind}
          schema={schema}
          content={draft.content}
          isNew={!draft.base}
          faults={standing}
          secrecy={revealed ? () => false : secrecy}
          onChange={(content) => edit({ ...draft, content })}
        />
      ) : secret && !revealed ? (
        <Notice tone="plain">The YAML holds secrets. Show them to edit it.</Notice>
      ) : (
        <YamlEditor
          text={draft.yaml}
          faults={faults}
          onChange={(yaml) => {
            setRevealed(true);
            edit({ ...draft, yaml });
          }}
        />
      )}
      <footer>
        <Failure error={error} />
        <div class="actions">
          <a class="button" href={back} onClick={() => dropDraft(page)}>
            Cancel
          </a>
          <button type="submit" class="primary" aria-busy={busy}>
            Review
          </button>
        </div>
      </footer>
    </form>
  );
}
