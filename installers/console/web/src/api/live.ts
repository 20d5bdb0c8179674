import { useEffect, useRef, useState } from "preact/hooks";
import { parseJson } from "../model/json";
import type { ApiObject, Metadata } from "../model/object";
import { ApiError, call, hasCode, lostConnection, pause, query, send } from "./http";
import { type Kind, pathOf } from "./kinds";

/** Some objects of a kind: those of a namespace, those that a selector picks, or the one of a name. */
type Source = { kind: Kind; namespace?: string; name?: string; fields?: string };

/** How the replies of a list or a watch become items. */
export type Form<T> = { accept: string; items: (reply: Reply) => T[]; metadata: (item: T) => Metadata };
export type Reply = { metadata?: { resourceVersion?: string; continue?: string } };

export type Live<T> = { items: T[]; state: "loading" | "watching" | "polling" | "retrying"; error?: unknown };

const pageSize = "500";
const watchSeconds = 240;
const pollSeconds = 5;
const redrawMilliseconds = 150;

async function* lines(response: Response): AsyncGenerator<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader?.read().catch(lostConnection);
  let rest = "";
  for (let chunk = await next(); chunk && !chunk.done; chunk = await next()) {
    const parts = (rest + chunk.value).split("\n");
    rest = parts.pop() ?? "";
    yield* parts.filter(Boolean);
  }
}

/** Keeps a copy of a source: by a list and then a watch where it may, or else by asking again. */
class Follower<T> {
  #items = new Map<string, T>();
  #state: Live<T>["state"] = "loading";
  #error: unknown;
  #version = "";
  #mayWatch: boolean;
  #redraw: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly source: Source,
    readonly form: Form<T>,
    readonly signal: AbortSignal,
    readonly show: (live: Live<T>) => void,
  ) {
    this.#mayWatch = source.kind.verbs.includes("watch");
  }

  async run(): Promise<void> {
    while (!this.signal.aborted) {
      try {
        if (!this.#version) await this.#load();
        if (this.#mayWatch) await this.#watch();
        await pause(this.#mayWatch ? 1 : pollSeconds, this.signal);
      } catch (error) {
        this.#version = "";
        if (hasCode(error, 403, 404)) this.#items.clear();
        if (!hasCode(error, 410)) this.#enter("retrying", error);
        await pause(hasCode(error, 400, 403, 404, 405) ? 30 : 2, this.signal);
      }
    }
  }

  #enter(state: Live<T>["state"], error?: unknown): void {
    this.#state = state;
    this.#error = error;
    this.#publish();
  }

  #publish(): void {
    clearTimeout(this.#redraw);
    this.#redraw = undefined;
    if (!this.signal.aborted) this.show({ items: [...this.#items.values()], state: this.#state, error: this.#error });
  }

  #key(item: T): string {
    const { namespace = "", name } = this.form.metadata(item);
    return `${namespace}/${name}`;
  }

  #url(parameters: Record<string, string | undefined>): string {
    const { kind, namespace, name, fields } = this.source;
    const fieldSelector = name ? `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` : fields;
    return pathOf(kind, namespace) + query({ fieldSelector, ...parameters });
  }

  get #options() {
    return { headers: { Accept: this.form.accept }, signal: this.signal };
  }

  async #load(): Promise<void> {
    const found = new Map<string, T>();
    if (this.#state === "loading") this.#items = found; // a first list is shown as it comes
    let reply: Reply | undefined;
    do {
      reply = await this.#page(reply?.metadata?.continue);
      for (const item of reply ? this.form.items(reply) : []) found.set(this.#key(item), item);
      if (this.#items === found && reply?.metadata?.continue) this.#publish();
    } while (reply?.metadata?.continue);
    this.#items = found;
    this.#version = (this.#mayWatch && reply?.metadata?.resourceVersion) || "";
    this.#enter(this.#mayWatch ? "watching" : "polling");
  }

  /** Falls back to a get for one object, which takes fewer rights than a list. */
  async #page(from: string | undefined): Promise<Reply | undefined> {
    const { kind, namespace, name } = this.source;
    try {
      if (!name || this.#mayWatch) return await call<Reply>(this.#url({ limit: pageSize, continue: from }), this.#options);
    } catch (error) {
      if (!name || !hasCode(error, 400, 403, 405)) throw error;
      this.#mayWatch = false;
    }
    return call<Reply>(pathOf(kind, namespace, name), this.#options).catch((error) => {
      if (hasCode(error, 404)) return undefined;
      throw error;
    });
  }

  async #watch(): Promise<void> {
    const url = this.#url({
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: this.#version,
      timeoutSeconds: `${watchSeconds}`,
    });
    const response = await send(url, { ...this.#options, timeoutSeconds: watchSeconds + 15 }).catch((error) => {
      if (!hasCode(error, 403, 405)) throw error;
      this.#mayWatch = false;
      this.#version = "";
      this.#enter("polling");
    });
    if (!response) return;
    for await (const line of lines(response)) {
      const { type, object } = parseJson<{ type: string; object: Reply & { code?: number; message?: string } }>(line);
      if (type === "ERROR") throw new ApiError(object.code ?? 500, object);
      this.#version = object.metadata?.resourceVersion ?? this.#version;
      if (type === "BOOKMARK") continue;
      for (const item of this.form.items(object)) {
        if (type === "DELETED") this.#items.delete(this.#key(item));
        else this.#items.set(this.#key(item), item);
      }
      this.#redraw ??= setTimeout(() => this.#publish(), redrawMilliseconds);
    }
  }
}

/** Follows a source for as long as the component is shown. With none, it stays loading. */
export function useLive<T>(source: Source | undefined, makeForm: () => Form<T>): Live<T> {
  const key = source ? JSON.stringify([pathOf(source.kind, source.namespace, source.name), source.fields]) : "";
  const [shown, setShown] = useState<{ key: string; live: Live<T> }>();
  const latest = useRef({ source, makeForm });
  latest.current = { source, makeForm };
  useEffect(() => {
    const { source, makeForm } = latest.current;
    const stop = new AbortController();
    if (source) void new Follower(source, makeForm(), stop.signal, (live) => setShown({ key, live })).run();
    return () => stop.abort();
  }, [key]);
  return shown?.key === key ? shown.live : { items: [], state: "loading" };
}

/** The type argument is trusted, so it must be one of the server's own kinds. */
export function useObjects<T extends { metadata: Metadata } = ApiObject>(source: Source | undefined): Live<T> {
  return useLive<T>(source, () => ({
    accept: "application/json",
    metadata: (object) => object.metadata,
    items: (reply: Reply & { items?: T[] }) => {
      const isList = !(reply.metadata && "name" in reply.metadata);
      const objects = isList ? (reply.items ?? []) : [reply as T];
      return objects.map((object) => ({ apiVersion: source?.kind.apiVersion, kind: source?.kind.name, ...object }));
    },
  }));
}
