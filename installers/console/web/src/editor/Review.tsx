import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Kind } from "../api/kinds";
import { child, equal, type JsonObject, pathText, withKey } from "../model/json";
import { contentOf, textAt } from "../model/object";
import type { Secrecy } from "../model/secrets";
import { Diff } from "../ui/Diff";
import { Failure, Notice } from "../ui/parts";
import type { Preview, Rebased } from "./save";

const trialLengths = { 10: "10 seconds", 30: "30 seconds", 120: "2 minutes", 600: "10 minutes", 3600: "1 hour" };

/** The server puts no roles, credentials, definitions, leases or events on trial. */
const cannotBeTried =
  /^(serviceaccounts|events)$|\.(rbac\.authorization|certificates|apiextensions|coordination|events)\.k8s\.io$|\.(authorization|oauth|user)\.openshift\.io$/;

type Props = {
  kind: Kind;
  preview: Preview;
  secrecy: Secrecy;
  mayBeginTrials: boolean;
  busy: boolean;
  error: unknown;
  onBack: () => void;
  onSave: (trialSeconds?: number) => void;
  children: ComponentChildren;
};

/** Shows finalizers and the status only if the user has written them. */
function compared(object: JsonObject, { content }: Preview): JsonObject {
  const shown = contentOf(object);
  const finalizers = child(content.metadata, "finalizers") && child(object.metadata, "finalizers");
  return { ...shown, metadata: withKey(shown.metadata, "finalizers", finalizers), status: content.status && object.status };
}

export function Review({ kind, preview, secrecy, mayBeginTrials, busy, error, onBack, onSave, children }: Props) {
  const [before, after] = useMemo(() => [preview.base && compared(preview.base, preview), compared(preview.outcome, preview)], [preview]);
  const [seconds, setSeconds] = useState(120);
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), []);
  const changed = !equal(before, after);
  const stored = kind.verbs.includes("deletecollection") && textAt(preview.content, "metadata", "name") !== "";
  const mayTry = mayBeginTrials && stored && !cannotBeTried.test(kind.id);
  return (
    <div class="editor">
      <h2 ref={heading} tabIndex={-1}>
        Review the change
      </h2>
      {children}
      {preview.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <Diff before={before} after={after} secrecy={secrecy} />
      {changed && mayTry && (
        <div class="card try">
          <p>
            <strong>Could this cut you off?</strong>
            <span class="muted">Put it on trial, and the server takes it back unless you keep it in time.</span>
          </p>
          <div class="actions">
            <select aria-label="Time to confirm" value={seconds} onChange={(event) => setSeconds(Number(event.currentTarget.value))}>
              {Object.entries(trialLengths).map(([value, text]) => (
                <option key={value} value={value}>
                  {text}
                </option>
              ))}
            </select>
            <button type="button" aria-busy={busy} onClick={() => onSave(seconds)}>
              Apply with automatic revert
            </button>
          </div>
        </div>
      )}
      <footer>
        <Failure error={error} />
        <div class="actions">
          <button type="button" onClick={onBack}>
            Back to editing
          </button>
          {changed && (
            <button type="button" class="primary" aria-busy={busy} onClick={() => onSave()}>
              {preview.base ? "Save" : "Create"}
            </button>
          )}
        </div>
      </footer>
    </div>
  );
}

export function Meanwhile({ change: { meanwhile, clashes } }: { change: Rebased }) {
  if (meanwhile === "deleted")
    return <Notice tone="warn">It was deleted while you were editing. Saving creates it anew, as you typed it.</Notice>;
  return (
    <Notice tone="warn">
      Someone else changed it while you were editing. All that you typed is kept, on top of their version.
      {clashes.length > 0 && (
        <strong> You both changed {[...new Set(clashes.map(pathText))].join(", ")}: saving replaces their value.</strong>
      )}
    </Notice>
  );
}
