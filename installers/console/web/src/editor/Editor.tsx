import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ApiError } from "../api/http";
import type { Kind } from "../api/kinds";
import { Form } from "../form/Form";
import { type Fault, faultsOf } from "../model/faults";
import { at, equal, isObject, type JsonObject } from "../model/json";
import { readable, textAt } from "../model/object";
import type { Schema } from "../model/schema";
import { holdsSecrets, mask, secrecyOf } from "../model/secrets";
import { fromYaml, toYaml } from "../model/yaml";
import { go, href } from "../shell/route";
import { useAction } from "../ui/hooks";
import { Failure, Notice, Reveal } from "../ui/parts";
import { type Draft, dropDraft, keepDraft, keptDraft } from "./drafts";
import { Meanwhile, Review } from "./Review";
import { type Change, type Preview, preview, type Rebased, save } from "./save";
import { YamlEditor } from "./YamlEditor";

type Props = { kind: Kind; schema: Schema; page: string; back: string };

/** Shows its children until there is something to edit. From then on it stays, whatever becomes of the object. */
export function Editor({ start, children, ...props }: Props & { start: Draft | undefined; children: ComponentChildren }) {
  const first = useRef(keptDraft(props.page));
  const resumed = useRef(first.current !== undefined && !first.current.reviewAtOnce);
  first.current ??= start;
  return first.current ? <Editing {...props} first={first.current} resumed={resumed.current} /> : children;
}

function contentIn({ content, yaml }: Draft): JsonObject {
  const value = yaml === undefined ? content : fromYaml(yaml);
  if (!isObject(value)) throw new Error("The YAML must be one object, with apiVersion, kind and metadata.");
  return value;
}

function Editing({ kind, schema, page, back, first, resumed }: Props & { first: Draft; resumed: boolean }) {
  const [draft, setDraft] = useState<Draft>({ ...first, reviewAtOnce: false });
  const [reviewed, setReviewed] = useState<Preview>();
  const [overtaken, setOvertaken] = useState<Rebased>();
  const [faults, setFaults] = useState<Fault[]>([]);
  const [answer, setAnswer] = useState<JsonObject>();
  const [revealed, setRevealed] = useState(false);
  const { busy, error, run } = useAction();
  const secrecy = useMemo(() => secrecyOf(kind, schema), [kind, schema]);
  const form = useRef<HTMLFormElement>(null);

  const edit = (next: Draft) => {
    keepDraft(page, next);
    setDraft(next);
  };
  const placeFaults = (error: unknown, content: JsonObject) => {
    const causes = error instanceof ApiError && error.code === 422 ? error.causes : [];
    setFaults(faultsOf(causes, content, schema));
    if (causes.length === 0) throw error;
    setReviewed(undefined);
  };
  const review = async (change: Change) => {
    let tried: Change = change;
    const adopt = (rebased: Rebased) => {
      tried = rebased;
      if (rebased.meanwhile) setOvertaken(rebased);
    };
    setFaults([]);
    try {
      setReviewed(await preview(kind, change, adopt));
    } catch (error) {
      placeFaults(error, tried.content);
    } finally {
      const same = equal(tried.content, change.content); // then the YAML keeps its comments
      const yaml = draft.yaml === undefined || same ? draft.yaml : toYaml(tried.content);
      edit({ base: tried.base, content: tried.content, yaml });
    }
  };
  const commit = async (change: Change, trialSeconds?: number) => {
    const saved = await save(kind, change, trialSeconds).catch((error) => placeFaults(error, change.content) ?? null);
    if (saved === undefined) await review(change);
    if (!saved) return;
    dropDraft(page);
    if (!kind.verbs.includes("get")) return setAnswer(saved);
    go(href(kind, { namespace: textAt(saved, "metadata", "namespace") || "default", name: textAt(saved, "metadata", "name") }));
  };
  const submit = (event?: Event) => {
    event?.preventDefault();
    run(async () => review({ base: draft.base, content: contentIn(draft) }));
  };
  const switchTo = (yaml: boolean) =>
    run(async () => {
      if (yaml === (draft.yaml !== undefined) || !form.current?.reportValidity()) return;
      const content = contentIn(draft);
      const next = { base: draft.base, content, yaml: yaml ? toYaml(content) : undefined };
      (keptDraft(page) ? edit : setDraft)(next);
    });

  const opening = useRef(first.reviewAtOnce ? submit : undefined);
  useEffect(() => opening.current?.(), []);
  useEffect(() => {
    if (faults.length > 0) (form.current?.querySelector<HTMLElement>("[aria-invalid=true]") ?? form.current)?.focus();
  }, [faults]);

  if (answer) {
    return (
      <>
        <Notice tone="good">The server keeps no {kind.title}. This is its answer.</Notice>
        <div class="code">
          <pre>{toYaml(mask(readable(answer), secrecy))}</pre>
        </div>
      </>
    );
  }
  const notices = overtaken && <Meanwhile change={overtaken} />;
  if (reviewed) {
    const onSave = (trialSeconds?: number) => run(() => commit(reviewed, trialSeconds));
    return (
      <Review
        kind={kind}
        preview={reviewed}
        secrecy={secrecy}
        busy={busy}
        error={error}
        onBack={() => setReviewed(undefined)}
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
      ) : secret && !revealed && first.base ? (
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
