import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf, serverNow } from "../api/http";
import { span } from "../model/format";
import { useTick } from "./hooks";
import { Icon } from "./Icon";

export type Tone = "good" | "warn" | "bad" | "plain";
type Children = { children?: ComponentChildren };

export function toneOf(state: string): Tone {
  if (/^(True|Running|Alive|Active|Up|Ready|Confirmed|Committed|Succeeded|Complete|Bound)$/.test(state)) return "good";
  if (/^(Starting|Restarting|Pending|Terminating|NoCarrier|Unknown|OnTrial|Reverted|Warning)$/.test(state)) return "warn";
  return /^(False|Failed|Error|Lost|Absent|Abandoned)$/.test(state) ? "bad" : "plain";
}

export function Badge({ tone, children }: { tone: Tone } & Children) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: { tone: Tone } & Children) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : tone === "plain" ? "info" : "alert"} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: unknown }) {
  return error === undefined ? null : <Notice tone="bad">{messageOf(error)}</Notice>;
}

export function Empty({ children }: Children) {
  return <p class="empty">{children}</p>;
}

/** Stands in for what has not arrived. */
export function Waiting({ error }: { error?: unknown }) {
  return error === undefined ? <p class="empty waiting">Loading…</p> : <Failure error={error} />;
}

export function Card({ title, action, children }: { title: string; action?: ComponentChildren } & Children) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {action}
      </header>
      {children}
    </section>
  );
}

type HeadingProps = { title: string; above?: ComponentChildren; beside?: ComponentChildren } & Children;

export function Heading({ title, above, beside, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Outrigger`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        {above && <p class="above">{above}</p>}
        <div class="title">
          <h1>{title}</h1>
          {beside}
        </div>
      </div>
      {children && <div class="actions">{children}</div>}
    </header>
  );
}

export function Tabs({ current, tabs }: { current: string; tabs: { view: string; text: string; href: string }[] }) {
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map(({ view, text, href }) => (
        <a key={view} href={href} aria-current={view === current ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export function Ago({ time }: { time: string | undefined }) {
  useTick(5);
  const then = Date.parse(time ?? "");
  if (Number.isNaN(then)) return null;
  const seconds = (serverNow() - then) / 1000;
  return (
    <time dateTime={time} title={time}>
      {seconds < -5 ? time : seconds < 10 ? "just now" : `${span(seconds)} ago`}
    </time>
  );
}

export function Copy({ text, what }: { text: string; what: string }) {
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      setOutcome("Not allowed");
    }
    setTimeout(() => setOutcome(""), 2000);
  };
  return (
    <button type="button" class="small" aria-label={`Copy ${what}`} onClick={copy}>
      <Icon name={outcome === "Copied" ? "check" : "copy"} />
      <span aria-live="polite">{outcome || "Copy"}</span>
    </button>
  );
}

export function Reveal({ shown, onChange }: { shown: boolean; onChange: (shown: boolean) => void }) {
  return (
    <button type="button" class="small" onClick={() => onChange(!shown)}>
      <Icon name="eye" />
      {shown ? "Hide secrets" : "Show secrets"}
    </button>
  );
}

export function Search({ what, value, onInput }: { what: string; value: string; onInput: (text: string) => void }) {
  return (
    <div class="search">
      <Icon name="search" />
      <input type="search" aria-label={what} placeholder={what} value={value} onInput={(event) => onInput(event.currentTarget.value)} />
    </div>
  );
}
