import type { ComponentChildren } from "preact";
import { attempt, call, messageOf } from "../api/http";
import { bytes, counted } from "../model/format";
import { useStore } from "../model/store";
import { Events } from "../object/Events";
import { chosenNamespace } from "../shell/NamespaceChoice";
import { type Loaded, useLoad } from "../ui/hooks";
import { Heading, Notice, type Tone } from "../ui/parts";
import { Chart } from "./Chart";
import { Members, troubled, useMembers } from "./Members";
import { type Sample, useSamples } from "./metrics";

type Checks = { passed: number; failed: string[] };

async function fetchChecks(signal: AbortSignal): Promise<Checks> {
  const response = await attempt("/readyz?verbose", { signal });
  const lines = (await response.text()).split("\n");
  const failed = lines.filter((line) => line.startsWith("[-]")).map((line) => line.slice(3));
  if (!response.ok && failed.length === 0) throw new Error(`The server answered ${response.status}.`);
  return { passed: lines.filter((line) => line.startsWith("[+]")).length, failed };
}

export function Overview() {
  const namespace = useStore(chosenNamespace);
  const version = useLoad("version", () => call<{ gitVersion: string }>("/version")).value?.gitVersion;
  const checks = useLoad("health", fetchChecks, 5);
  const plugins = useMembers("plugins.outrigger.io");
  const peers = useMembers("peers.outrigger.io");
  const samples = useSamples();
  const latest = samples?.at(-1);

  return (
    <>
      <Heading title="Overview" above={[location.host, version].filter(Boolean).join(" · ")} />
      {checks.value?.failed.map((check) => (
        <Notice key={check} tone="bad">
          {check}
        </Notice>
      ))}
      <div class="tiles">
        <Health checks={checks} plugins={troubled(plugins)} peers={troubled(peers)} />
        {samples && latest && <Figures samples={samples} latest={latest} />}
      </div>
      <div class="columns">
        <div>
          <Members roster={plugins} none="No plugin is installed." />
          <Members roster={peers} none="There are no peers." />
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

function Health({ checks: { value, error }, plugins, peers }: { checks: Loaded<Checks>; plugins: number; peers: number }) {
  if (error) return <Tile title="Health" figure="Unknown" tone="warn" note={messageOf(error)} />;
  if (!value) return <Tile title="Health" figure="…" />;
  const { passed, failed } = value;
  if (failed.length > 0) return <Tile title="Health" figure="Not ready" tone="bad" note={`${counted(failed.length, "check")} failing`} />;
  const trouble = [plugins && `${counted(plugins, "plugin")} failing`, peers && `${counted(peers, "peer")} lost`].filter(Boolean);
  if (trouble.length > 0) return <Tile title="Health" figure="Degraded" tone="warn" note={trouble.join(" · ")} />;
  return <Tile title="Health" figure="Healthy" tone="good" note={`${counted(passed, "check")} passing`} />;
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
