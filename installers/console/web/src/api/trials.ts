import type { JsonObject } from "../model/json";
import type { Metadata } from "../model/object";
import { Store } from "../model/store";
import { call, fieldManager, hasCode, query } from "./http";
import { type Kind, kindById } from "./kinds";

export type ChangeSet = {
  metadata: Metadata;
  status: {
    phase: string;
    message?: string;
    author?: string;
    secondsLeft?: number;
    awaiting?: string[];
    results?: { apiVersion: string; kind: string; namespace?: string; name: string }[];
  };
};

/** A change set with its deadline on this browser's clock, which runs on when the link is cut. */
export type Trial = ChangeSet & { deadline: number };

const apiVersion = "outrigger.io/v1";
const path = `/apis/${apiVersion}/changesets`;

/** The trials that this page has begun or seen running, by name. One that has ended stays until it is dismissed. */
export const trials = new Store<ReadonlyMap<string, Trial>>(new Map());

export function changeSets(): Kind | undefined {
  return kindById("changesets.outrigger.io");
}

export function isOpen(set: ChangeSet): boolean {
  return set.status.phase === "OnTrial" || set.status.phase === "Unanswered";
}

/** Takes in news of a set, which may come out of order from a reply and from the watch. */
export function note(set: ChangeSet): void {
  const known = trials.value.get(set.metadata.name);
  if (known ? !isOpen(known) && known.metadata.uid === set.metadata.uid : !isOpen(set)) return;
  const told = Date.now() + (set.status.secondsLeft ?? 0) * 1000;
  const same = known?.status.phase === "OnTrial" && `${known.status.awaiting}` === `${set.status.awaiting}`;
  trials.set(new Map(trials.value).set(set.metadata.name, { ...set, deadline: same ? Math.min(told, known.deadline) : told }));
}

export function dismiss(name: string): void {
  trials.set(new Map([...trials.value].filter(([other]) => other !== name)));
}

/** Makes one change that the server takes back unless it is confirmed in time. */
export async function beginTrial(operation: JsonObject, seconds: number): Promise<void> {
  // The change may cut the link before the reply arrives, so the name is chosen here.
  const name = `console-${crypto.randomUUID().slice(0, 8)}`;
  const spec = { confirmWithin: `${seconds}s`, fieldManager, operations: [operation] };
  note({ metadata: { name }, status: { phase: "Unanswered", secondsLeft: seconds } });
  try {
    const body = { apiVersion, kind: "ChangeSet", metadata: { name }, spec };
    note(await call<ChangeSet>(path + query({ fieldValidation: "Strict" }), { body }));
  } catch (error) {
    if (!hasCode(error, 0, 504)) dismiss(name);
    throw error;
  }
}

export async function endTrial(trial: Trial, how: "confirm" | "revert"): Promise<void> {
  const { name, uid } = trial.metadata;
  note(await call<ChangeSet>(`${path}/${encodeURIComponent(name)}/${how}`, { body: { metadata: { uid } } }));
}
