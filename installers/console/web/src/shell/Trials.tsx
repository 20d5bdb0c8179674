import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { kindOf } from "../api/kinds";
import { useObjects } from "../api/live";
import { type ChangeSet, changeSets, dismiss, endTrial, isOpen, note, type Trial, trials } from "../api/trials";
import { capitalized, minutesAndSeconds } from "../model/format";
import { useStore } from "../model/store";
import { useAction, useTick } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Failure } from "../ui/parts";
import { href, route } from "./route";

/** Shows, on every page, each change that will be taken back unless it is confirmed. */
export function Trials() {
  const kind = changeSets();
  const { items } = useObjects<ChangeSet>(kind && { kind, fields: "status.phase=OnTrial" });
  useEffect(() => items.forEach(note), [items]);
  const openFirst = [...useStore(trials).values()].sort((a, b) => Number(isOpen(b)) - Number(isOpen(a)));
  return openFirst.map((trial) => <Banner key={trial.metadata.name} trial={trial} />);
}

/** Follows an open trial to its end, however long the link was down. Returns whether the server has no such set. */
function useOutcome(trial: Trial): boolean {
  const [kind, { name }] = [changeSets(), trial.metadata];
  const { items, state } = useObjects<ChangeSet>(kind && isOpen(trial) ? { kind, name } : undefined);
  const [found] = items;
  const missing = !found && state === "watching";
  const seen = useRef(false);
  useEffect(() => {
    if (found) note(found);
    if (missing && seen.current) dismiss(name); // deleting a set ends it
    seen.current ||= found !== undefined;
  }, [found, missing, name]);
  return missing;
}

function Banner({ trial }: { trial: Trial }) {
  useTick(isOpen(trial) ? 0.25 : 60);
  const missing = useOutcome(trial);
  const { busy, error, run } = useAction();
  const { phase, message, awaiting, author } = trial.status;
  const { name } = trial.metadata;
  // Good news need not follow the user around, as that of a revert must.
  useLayoutEffect(() => (phase === "Confirmed" ? route.subscribe(() => dismiss(name)) : undefined), [phase, name]);
  const left = Math.max(0, Math.ceil((trial.deadline - Date.now()) / 1000));
  const running = isOpen(trial) && left > 0;
  const tone = phase === "Confirmed" || phase === "Committed" ? "good" : phase === "Abandoned" ? "bad" : "warn";
  const needs = awaiting?.includes("Confirmation") === false ? "it becomes ready" : "it is kept";
  const overdue = missing ? "The server has no record of it." : "Time is up. Waiting to hear from the server.";
  const open = running ? `Reverts unless ${needs}.` : overdue;
  return (
    <section class={`trial ${tone}`} aria-label="Change on trial">
      {running ? (
        <span class="countdown" role="timer" aria-label="Time left">
          <Icon name="clock" />
          {minutesAndSeconds(left)}
        </span>
      ) : (
        <Icon name={tone === "good" ? "check" : "undo"} />
      )}
      <div class="what" role="status">
        <strong>
          {phase === "Unanswered" ? "Change sent, with no answer yet" : isOpen(trial) ? "Change on trial" : `Change ${phase.toLowerCase()}`}
        </strong>
        <Objects set={trial} />
        <p>
          {isOpen(trial) ? open : capitalized(message ?? "")} {isOpen(trial) && author && `Made by ${author}.`}
        </p>
        <Failure error={running ? error : undefined} />
      </div>
      <div class="actions">
        {running ? (
          <>
            <button type="button" aria-busy={busy} onClick={() => run(() => endTrial(trial, "revert"))}>
              Revert now
            </button>
            <button type="button" class="primary" aria-busy={busy} onClick={() => run(() => endTrial(trial, "confirm"))}>
              Keep change
            </button>
          </>
        ) : (
          <button type="button" onClick={() => dismiss(name)}>
            Dismiss
          </button>
        )}
      </div>
    </section>
  );
}

function Objects({ set }: { set: ChangeSet }) {
  const [first, ...others] = set.status.results ?? [];
  const kind = first && kindOf(first.apiVersion, first.kind);
  if (!first || !kind) return null;
  return (
    <span>
      {": "}
      <a href={href(kind, first)}>
        {first.kind} {first.name}
      </a>
      {others.length > 0 && ` and ${others.length} more`}
    </span>
  );
}
