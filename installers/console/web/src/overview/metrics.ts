import { useRef } from "preact/hooks";
import { hasCode, send } from "../api/http";
import { useLoad } from "../ui/hooks";

/** One reading of /metrics. A figure that this server does not have is undefined. */
export type Sample = {
  time: number;
  requests: number;
  memory?: number;
  pluginMemory?: number;
  objects?: number;
  storeUsed?: number;
  storeFile?: number;
  storeLimit?: number;
  storeFull?: number;
};

const periodSeconds = 3;
export const chartSeconds = 120;

function parseSample(text: string, time: number): Sample {
  const sums = new Map<string, number>();
  for (const [, name = "", labels = "", value] of text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)) {
    const ownPoll = /subresource="\/(metrics|readyz)"/.test(labels);
    if (!ownPoll) sums.set(name, (sums.get(name) ?? 0) + Number(value));
  }
  return {
    time,
    requests: sums.get("apiserver_request_total") ?? 0,
    memory: sums.get("process_resident_memory_bytes") ?? sums.get("go_memstats_sys_bytes"),
    pluginMemory: sums.get("outrigger_plugin_resident_memory_bytes"),
    objects: sums.get("apiserver_storage_objects"),
    storeUsed: sums.get("outrigger_store_used_bytes"),
    storeFile: sums.get("apiserver_storage_size_bytes"),
    storeLimit: sums.get("outrigger_store_limit_bytes"),
    storeFull: sums.get("outrigger_store_full"),
  };
}

/** Returns the readings since the page was opened, as far back as the charts go, or null if the user may not read any. */
export function useSamples(): Sample[] | null {
  const samples = useRef<Sample[] | null>([]);
  const scrape = async (signal: AbortSignal) => {
    if (!samples.current) return;
    try {
      const response = await send("/metrics", { headers: { Accept: "text/plain" }, signal });
      const sample = parseSample(await response.text(), Date.now() / 1000);
      samples.current = [...samples.current.filter(({ time }) => sample.time - time <= chartSeconds), sample];
    } catch (error) {
      if (!hasCode(error, 403, 404)) throw error;
      samples.current = null;
    }
  };
  useLoad("metrics", scrape, periodSeconds);
  return samples.current;
}
