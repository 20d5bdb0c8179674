import { useState } from "preact/hooks";
import { ApiError } from "../api/http";
import type { Kind } from "../api/kinds";
import { causesOf, type Fault, faultsOf } from "../model/faults";
import { equal, isObject, type JsonObject, withKey } from "../model/json";
import { textAt } from "../model/object";
import type { Schema } from "../model/schema";
import { secrecyOf } from "../model/secrets";
import { fromYaml, toYaml } from "../model/yaml";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { go, href } from "../shell/route";
import { type Draft, dropDraft, keepDraft, keptDraft } from "./drafts";
import { type Change, type Preview, preview, type Rebased, save } from "./save";

function contentIn({ content, yaml }: Draft): JsonObject {
  const value = yaml === undefined ? content : fromYaml(yaml);
  if (!isObject(value)) throw new Error("The YAML must be one object, with apiVersion, kind and metadata.");
  return value;
}

function placed(kind: Kind, content: JsonObject): JsonObject {
  if (!kind.namespaced || textAt(content, "metadata", "namespace")) return content;
  return withKey(content, "metadata", withKey(content.metadata, "namespace", chosenNamespace.value || "default"));
}

/** Leads a draft through review to the server. No outcome discards what was typed. */
export function useEditing(kind: Kind, schema: Schema, page: string, first: Draft) {
  const [draft, setDraft] = useState<Draft>({ ...first, reviewAtOnce: false });
  const [reviewed, setReviewed] = useState<Preview>();
  const [overtaken, setOvertaken] = useState<Rebased>();
  const [faults, setFaults] = useState<Fault[]>([]);
  const [answer, setAnswer] = useState<JsonObject>();

  function edit(next: Draft): void {
    keepDraft(page, next);
    setDraft(next);
  }

  function switchTo(yaml: boolean): void {
    const content = contentIn(draft);
    (keptDraft(page) ? edit : setDraft)({ base: draft.base, content, yaml: yaml ? toYaml(content) : undefined });
  }

  /** Goes back to the fields that the server objects to. An error that names none is thrown on. */
  function refuse(error: unknown, { content }: Change): void {
    const causes = error instanceof ApiError ? causesOf(error) : [];
    if (causes.length === 0) throw error;
    setFaults(faultsOf(causes, content, schema, secrecyOf(kind, schema)));
    setReviewed(undefined);
  }

  async function review(): Promise<void> {
    setFaults([]);
    const content = placed(kind, contentIn(draft));
    keepDraft(page, draft);
    const { tried, result, error } = await preview(kind, { base: draft.base, content });
    if (keptDraft(page) !== draft) return; // the user has typed on, or has left
    const rewrite = draft.yaml !== undefined && !equal(tried.content, content); // or else it keeps its comments
    edit({ base: tried.base, content: tried.content, yaml: rewrite ? toYaml(tried.content) : draft.yaml });
    if (tried.meanwhile) setOvertaken((earlier) => ({ ...tried, clashes: [...(earlier?.clashes ?? []), ...tried.clashes] }));
    setReviewed(result);
    if (!result) refuse(error, tried);
  }

  async function commit(change: Change, trialSeconds?: number): Promise<void> {
    let saved: JsonObject | undefined;
    try {
      saved = await save(kind, change, trialSeconds);
    } catch (error) {
      return refuse(error, change);
    }
    if (!saved) return review();
    dropDraft(page);
    if (!kind.verbs.includes("get")) return setAnswer(saved);
    go(href(kind, { namespace: textAt(saved, "metadata", "namespace"), name: textAt(saved, "metadata", "name") }));
  }

  return { draft, reviewed, overtaken, faults, answer, edit, switchTo, review, commit, leaveReview: () => setReviewed(undefined) };
}
