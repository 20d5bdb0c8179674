import { useEffect, useRef, useState } from "preact/hooks";
import { pause } from "../api/http";

export type Loaded<T> = { value?: T; error?: unknown };

/** Loads a value whenever the key changes, again after a failure and, given a period, again after each. */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, periodSeconds?: number): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T> & { key?: string }>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    void (async () => {
      while (!signal.aborted) {
        try {
          const value = await latest.current(signal);
          if (!signal.aborted) setLoaded({ key, value });
          if (periodSeconds === undefined) return;
          await pause(periodSeconds, signal);
        } catch (error) {
          if (!signal.aborted) setLoaded((old) => ({ ...(old.key === key && old), key, error }));
          await pause(5, signal);
        }
      }
    })();
    return () => stop.abort();
  }, [key, periodSeconds]);
  return loaded.key === key ? loaded : {};
}

/** Draws the component again every so often. */
export function useTick(seconds: number): void {
  const [, redraw] = useState({});
  useEffect(() => {
    const timer = setInterval(() => redraw({}), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
}

/** Runs what a button starts, one at a time, and keeps its error. */
export function useAction(): { busy: boolean; error: unknown; run: (action: () => Promise<unknown>) => void } {
  const [state, setState] = useState<{ busy: boolean; error: unknown }>({ busy: false, error: undefined });
  const running = useRef(false);
  const run = async (action: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, error: undefined });
    const error = await action().then(
      () => undefined,
      (error: unknown) => error,
    );
    running.current = false;
    setState({ busy: false, error });
  };
  return { ...state, run };
}
