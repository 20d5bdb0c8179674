import { diffLines } from "diff";
import { useMemo, useState } from "preact/hooks";
import { counted } from "../model/format";
import { entries, isObject, type Json, type JsonObject } from "../model/json";
import { readable } from "../model/object";
import { holdsSecrets, mask, type Secrecy } from "../model/secrets";
import { toYaml } from "../model/yaml";
import { Empty, Reveal } from "./parts";

type Run = { change: "added" | "removed" | "same" | "skipped"; text: string };

const context = 4;

function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const pairs = entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(pairs.map(([key, item]) => [key, sorted(item)]));
}

function yamlOf(object: JsonObject | undefined): string {
  const ordered = object && sorted(object);
  return isObject(ordered) ? toYaml(readable(ordered)) : "";
}

function runsOf(before: string, after: string): Run[] {
  const whole = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const parts = diffLines(before, after, { timeout: 1000 }) ?? whole;
  return parts.flatMap(({ value, added, removed }, i): Run[] => {
    const lines = value.replace(/\n$/, "").split("\n");
    const change = added ? "added" : removed ? "removed" : "same";
    const runs = lines.map((text): Run => ({ change, text }));
    const [head, tail] = [i === 0 ? 0 : context, i === parts.length - 1 ? 0 : context];
    const skipped = lines.length - head - tail;
    if (change !== "same" || skipped <= context) return runs;
    return runs.toSpliced(head, skipped, { change: "skipped", text: `${counted(skipped, "line")} unchanged` });
  });
}

const tags = { added: "ins", removed: "del", same: "span", skipped: "em" } as const;

export function Diff({ before, after, secrecy }: { before?: JsonObject; after?: JsonObject; secrecy: Secrecy }) {
  const [revealed, setRevealed] = useState(false);
  const runs = useMemo(() => {
    const shown = (object?: JsonObject, earlier?: JsonObject) => yamlOf(object && !revealed ? mask(object, secrecy, earlier) : object);
    return runsOf(shown(before), shown(after, before));
  }, [before, after, secrecy, revealed]);
  if (!runs.some(({ change }) => change === "added" || change === "removed")) return <Empty>Nothing differs.</Empty>;
  return (
    <div class="code">
      {[before, after].some((object) => object && holdsSecrets(object, secrecy)) && (
        <div class="tools">
          <Reveal shown={revealed} onChange={setRevealed} />
        </div>
      )}
      <pre class="diff">
        {runs.map(({ change, text }, i) => {
          const Line = tags[change];
          return <Line key={i}>{text || " "}</Line>;
        })}
      </pre>
    </div>
  );
}
