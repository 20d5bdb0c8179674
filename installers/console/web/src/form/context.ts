import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Fault } from "../model/faults";
import { equal, type Json, type Path } from "../model/json";
import type { Schema } from "../model/schema";
import type { Secrecy } from "../model/secrets";

export type FieldProps = {
  title: string;
  schema: Schema;
  path: Path;
  value: Json | undefined;
  required?: boolean;
  /** Leaves the title to screen readers, as for a list's item. */
  bare?: boolean;
  onChange: (value: Json | undefined) => void;
};

export const FormContext = createContext<{ faults: Fault[]; secrecy: Secrecy }>({ faults: [], secrecy: () => false });

export function isBelow(path: Path, parent: Path): boolean {
  return parent.every((key, i) => key === path[i]);
}

/** Returns the server's complaints about one field and, if deep, about all in it. */
export function useMessages(path: Path, deep: boolean): string[] {
  const here = (fault: Fault) => (deep ? isBelow(fault.path, path) : equal([...fault.path], [...path]));
  return useContext(FormContext)
    .faults.filter(here)
    .map((fault) => fault.message);
}
