import { isNode, parseDocument, stringify, visit } from "yaml";
import { type Json, narrowInteger, type Path } from "./json";

/** Quotes whatever kubectl's older YAML would misread, such as "no", so that the text can be pasted there. */
export function toYaml(value: Json | undefined): string {
  return value === undefined ? "" : stringify(value, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false });
}

/** Throws an error that names the line. */
export function fromYaml(text: string): Json {
  const document = parseDocument(text.replace(/^\uFEFF/, ""), { intAsBigInt: true, merge: true, resolveKnownTags: false });
  const [fault] = document.errors;
  if (fault?.code === "MULTIPLE_DOCS") throw new Error("There is more than one document. Save one object at a time.");
  if (fault) throw new Error(fault.message.split(":\n")[0]);
  visit(document, {
    Alias(_key, alias, parents) {
      if (parents.some((parent) => parent === alias.resolve(document))) throw new Error(`The anchor ${alias.source} holds itself.`);
    },
  });
  return document.toJS({
    reviver: (key, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${key} is not a finite number.`);
      return typeof value === "bigint" ? narrowInteger(value) : value;
    },
  });
}

/** Returns where in the text a path's value is, or else its nearest parent. */
export function offsetOf(text: string, path: Path): number {
  const document = parseDocument(text);
  for (let length = path.length; length > 0; length--) {
    const node = document.getIn(path.slice(0, length), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}
