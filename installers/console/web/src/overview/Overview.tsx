import type { ComponentChildren } from "preact";
import { useMay } from "../api/access";
import { attempt, call, messageOf } from "../api/http";
import { kindById } from "../api/kinds";
import { useObjects } from "../api/live";
import { bytes, counted } from "../model/format";
import type { Metadata } from "../model/object";
import { useStore } from "../model/store";
import { Events } from "../object/Events";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { href } from "../shell/route";
import { useLoad } from "../ui/hooks";
import { Badge, Card, Empty, Heading, Notice, type Tone, toneOf, Waiting } from "../ui/parts";
import { Chart } from "./Chart";
import { type Sample, useSamples } from "./metrics";

async function fetchChecks(signal: AbortSignal): Promise<{ passed: number; failed: string[] }> {
  const response = await attempt("/readyz?verbose", { signal });
  const lines = (await response.text()).split("\n");
  const failed = lines.filter((line) => line.startsWith("[-]")).map((line) => line.slice(3));
  if (!response.ok && failed.length === 0) throw new Error(`The server answered ${response.status}.`);
  return { passed: lines.filter((line) => line.startsWith("[+]")).length, failed };
}

export function Overview() {
  const namespace = useStore(chosenNamespace);
  const version = useLoad("version", () => call<{ gitVersion: string }>("/version")).value?.gitVersion;
  const { value: checks, error } = useLoad("health", fetchChecks, 5);
  const samples = useSamples();
  const latest = samples?.at(-1);
  const failed = checks?.failed ?? [];
  return (
    <>
      <Heading title="Overview" above={[location.host, version].filter(Boolean).join(" · ")} />
      {failed.map((check) => (
        <Notice key={check} tone="bad">
          {check}
        </Notice>
      ))}
      <div class="tiles">
        {error ? (
          <Tile title="Health" figure="Unknown" tone="warn" note={messageOf(error)} />
        ) : failed.length > 0 ? (
          <Tile title="Health" figure="Not ready" tone="bad" note={`${counted(failed.length, "check")} failing`} />
        ) : (
          <Tile
            title="Health"
            figure={checks ? "Healthy" : "…"}
            tone={checks && "good"}
            note={checks && `${counted(checks.passed, "check")} passing`}
          />
        )}
        {samples && latest && <Figures samples={samples} latest={latest} />}
      </div>
      <div class="columns">
        <div>
          <Members id="plugins.outrigger.io" none="No plugin is installed." />
          <Members id="peers.outrigger.io" none="There are no peers." />
        </div>
        <Events title={`Recent warnings${namespace && ` in ${namespace}`}`} namespace={namespace} fields="type=Warning" withObjects />
      </div>
      {!samples && <p class="muted">Your rights do not cover the server’s figures. The menu has the kinds that you may use.</p>}
    </>
  );
}

type TileProps = { title: string; figure: string; note?: string; tone?: Tone; children?: ComponentChildren };

function Tile({ title, figure, note, tone, children }: TileProps) {
  return (
    <section class="card tile" aria-label={title}>
      <h2>{title}</h2>
      <p class={`figure ${tone ?? ""}`}>{figure}</p>
      <p class="muted">{note}</p>
      {children}
    </section>
  );
}

function Figures({ samples, latest }: { samples: Sample[]; latest: Sample }) {
  const { storeUsed, storeLimit, storeFile, storeFull, objects = 0, memory, pluginMemory } = latest;
  const rates = samples.slice(1).map(({ time, requests }, i) => {
    const before = samples[i] ?? latest;
    return { time, value: Math.max(0, requests - before.requests) / (time - before.time) }; // a restart sets the count back
  });
  const room = storeLimit ? `limit ${bytes(storeLimit)}` : storeFile && `file ${bytes(storeFile)}`;
  const rate = (value: number) => value.toFixed(value < 10 ? 1 : 0);
  const last = rates.at(-1);
  return (
    <>
      <Tile
        title="Store"
        figure={storeFull ? "Full" : storeUsed === undefined ? "In etcd" : bytes(storeUsed)}
        tone={storeFull ? "bad" : undefined}
        note={[counted(objects, "object"), room].filter(Boolean).join(" · ")}
      >
        {storeUsed !== undefined && <meter aria-label="Store in use" value={storeUsed} max={storeLimit || storeFile} />}
      </Tile>
      <Tile
        title="Requests"
        figure={last ? `${rate(last.value)} /s` : "…"}
        note={last ? `peak ${rate(Math.max(...rates.map(({ value }) => value)))} /s` : "measuring"}
      >
        <Chart points={rates} description="Requests a second, for up to two minutes" />
      </Tile>
      {memory !== undefined && (
        <Tile title="Memory" figure={bytes(memory)} note={pluginMemory ? `plugins ${bytes(pluginMemory)} more` : "resident"}>
          <Chart points={samples.map(({ time, memory = 0 }) => ({ time, value: memory }))} description="Memory, for up to two minutes" />
        </Tile>
      )}
    </>
  );
}

/** A Plugin or a Peer. */
type Member = {
  metadata: Metadata;
  status: { state: string; lastError?: string; message?: string; memory?: string; restarts?: number; address?: string; self?: boolean };
};

function Members({ id, none }: { id: string; none: string }) {
  const kind = kindById(id);
  const allowed = useMay("list", kind);
  const { items, state, error } = useObjects<Member>(kind && allowed ? { kind } : undefined);
  if (!kind || !allowed) return null;
  return (
    <Card title={kind.title}>
      {items.length === 0 && (state === "loading" || error ? <Waiting error={error} /> : <Empty>{none}</Empty>)}
      <ul class="entries">
        {items.map(({ metadata, status }) => (
          <li key={metadata.name}>
            <div>
              <a href={href(kind, metadata)}>{metadata.name}</a>
              <Badge tone={toneOf(status.state)}>{status.state}</Badge>
              <span class="muted end">
                {[status.self && "this server", status.address, status.restarts && counted(status.restarts, "restart"), status.memory]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </div>
            {(status.lastError ?? status.message) && <p class="problem">{status.lastError ?? status.message}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
