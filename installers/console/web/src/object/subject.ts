import type { Kind } from "../api/kinds";
import type { Schema } from "../model/schema";

/** The object that a page is about, whether or not it exists. */
export type Subject = { kind: Kind; schema: Schema; namespace?: string; name: string };
