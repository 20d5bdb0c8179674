import { call, fieldManager, hasCode, query, read, send, warningsOf } from "../api/http";
import { type Kind, pathOf } from "../api/kinds";
import { beginTrial, changeSets } from "../api/trials";
import { equal, type JsonObject, type Path } from "../model/json";
import { merge } from "../model/merge";
import { type ApiObject, contentOf, replacing, textAt } from "../model/object";

/** Content to create or, given the object that it started from, to update that with. */
export type Change = { base?: ApiObject; content: JsonObject };

/** A change laid over the object as it is now, with what others have done to that meanwhile. */
export type Rebased = Change & { meanwhile?: "changed" | "deleted"; clashes: Path[] };

/** A change with the outcome that the server foresees. */
export type Preview = Rebased & { outcome: JsonObject; warnings: string[] };

/** Bounds the retries of a write that only loses against writes of the status. */
const attempts = 8;

function isStale(error: unknown): boolean {
  return hasCode(error, 409) && error.reason === "Conflict" && !error.causes.some((cause) => cause.reason === "OnTrial");
}

async function rebase(kind: Kind, { base, content }: Change): Promise<Rebased> {
  if (!base) return { content, clashes: [] };
  try {
    const live = await call<ApiObject>(pathOf(kind, base.metadata.namespace, base.metadata.name));
    if (equal(contentOf(base), contentOf(live))) return { base: live, content, clashes: [] };
    const { value, clashes } = merge(contentOf(base), content, contentOf(live));
    return { base: live, content: value, meanwhile: "changed", clashes };
  } catch (error) {
    if (hasCode(error, 404)) return { content, meanwhile: "deleted", clashes: [] };
    throw error;
  }
}

function write(kind: Kind, { base, content }: Change, dryRun?: "All"): Promise<Response> {
  const options = query({ dryRun, fieldValidation: "Strict", fieldManager });
  if (!base) return send(pathOf(kind, textAt(content, "metadata", "namespace")) + options, { body: content });
  return send(pathOf(kind, base.metadata.namespace, base.metadata.name) + options, { method: "PUT", body: replacing(base, content) });
}

/** Has the server try a change, without keeping it. What was tried is returned even if it is refused. */
export async function preview(kind: Kind, change: Change): Promise<{ tried: Rebased; result?: Preview; error?: unknown }> {
  for (let attempt = 1; ; attempt++) {
    const tried = await rebase(kind, change);
    try {
      const response = await write(kind, tried, "All");
      const outcome = kind === changeSets() ? tried.content : await read<JsonObject>(response); // operations are never sent back
      return { tried, result: { ...tried, outcome, warnings: warningsOf(response) } };
    } catch (error) {
      if (hasCode(error, 400) && /does not support dry runs/.test(error.message)) {
        return { tried, result: { ...tried, outcome: tried.content, warnings: ["The server cannot check this kind before it is saved."] } };
      }
      if (!isStale(error) || attempt === attempts) return { tried, error };
    }
  }
}

/** Returns what was saved, or undefined if the object has changed so that the user must look again. */
export async function save(kind: Kind, reviewed: Change, trialSeconds?: number): Promise<JsonObject | undefined> {
  for (let attempt = 1; ; attempt++) {
    const change = await rebase(kind, reviewed);
    if (change.meanwhile) return undefined;
    try {
      if (!trialSeconds) return await read(await write(kind, change));
      const { base, content } = change;
      await beginTrial(base ? { update: replacing(base, content) } : { apply: content, preconditions: { absent: true } }, trialSeconds);
      return content;
    } catch (error) {
      if (!change.base || !isStale(error) || attempt === attempts) throw error;
    }
  }
}
