import { session } from "../api/session";
import type { JsonObject } from "../model/json";
import type { ApiObject } from "../model/object";
import { forgetNamespace } from "../shell/NamespaceChoice";

export type Draft = {
  /** The object that the edit started from, unless it creates one. */
  base?: ApiObject;
  content: JsonObject;
  /** While the edit is in YAML, the text is the truth. */
  yaml?: string;
  reviewAtOnce?: boolean;
};

/** What has been typed, by page. It outlives a visit to another page and an expired session, and is never stored. */
const drafts = new Map<string, Draft>();

export function keptDraft(page: string): Draft | undefined {
  return drafts.get(page);
}

export function keepDraft(page: string, draft: Draft): void {
  drafts.set(page, draft);
}

export function dropDraft(page: string): void {
  drafts.delete(page);
}

export function guardDrafts(): void {
  addEventListener("beforeunload", (event) => {
    if (drafts.size > 0) event.preventDefault();
  });
  // One user's drafts, lists, trials and namespace are not for the next, and a fresh page has none.
  let owner: string | undefined;
  session.subscribe(() => {
    const now = session.value;
    if (now.state !== "in") return;
    if (owner !== undefined && owner !== now.user) {
      drafts.clear();
      forgetNamespace();
      location.reload();
    }
    owner = now.user;
  });
}
