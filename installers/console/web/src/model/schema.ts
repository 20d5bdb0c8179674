import type { Json, Path } from "./json";

/** The part of OpenAPI's schema that the console reads. The server sends a kind's fields with no references. */
export type Schema = {
  type?: string;
  format?: string;
  description?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  required?: string[];
  enum?: Json[];
  default?: Json;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  pattern?: string;
  "x-kubernetes-int-or-string"?: boolean;
  "x-kubernetes-validations"?: { rule: string; message?: string }[];
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
  "x-outrigger-encrypted"?: boolean;
};

export type Shape = "choice" | "number" | "text" | "list" | "fields" | "map" | "free";

export function shapeOf(schema: Schema): Shape {
  if (schema.type === "array") return "list";
  if (schema.type === "object" && Object.keys(schema.properties ?? {}).length > 0) return "fields";
  if (schema.type === "object") return typeof schema.additionalProperties === "object" ? "map" : "free";
  if (schema.enum || schema.type === "boolean") return "choice";
  if (schema.type === "integer" || schema.type === "number") return "number";
  return schema.type === "string" || schema["x-kubernetes-int-or-string"] ? "text" : "free";
}

export function hasField(schema: Schema, key: string): boolean {
  return Object.hasOwn(schema.properties ?? {}, key);
}

export function childSchema(schema: Schema, key: string | number): Schema {
  if (typeof key === "number") return schema.items ?? {};
  if (hasField(schema, key)) return schema.properties?.[key] ?? {};
  return typeof schema.additionalProperties === "object" ? schema.additionalProperties : {};
}

export function schemaAt(schema: Schema, path: Path): Schema {
  return path.reduce(childSchema, schema);
}

/** Returns the names of the fields: the name, then the required ones, then the rest. */
export function fieldNames(schema: Schema): string[] {
  const rank = (key: string) => (key === "name" ? 0 : schema.required?.includes(key) ? 1 : 2);
  return Object.keys(schema.properties ?? {}).sort((a, b) => rank(a) - rank(b));
}

export function typeText(schema: Schema): string {
  if (schema["x-kubernetes-int-or-string"]) return "integer or string";
  if (schema.type === "array") return `list of ${typeText(childSchema(schema, 0))}`;
  if (shapeOf(schema) === "map") return `map of ${typeText(childSchema(schema, ""))}`;
  return schema.type ?? "any";
}

function between(least: number | undefined, most: number | undefined, unit: string): string {
  if (least !== undefined && most !== undefined) return `${least} to ${most}${unit}`;
  if (least !== undefined) return `at least ${least}${unit}`;
  return most === undefined ? "" : `at most ${most}${unit}`;
}

/** Says in a few words each what values are allowed. */
export function limitsOf(schema: Schema): string[] {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, format } = schema;
  return [
    between(exclusiveMinimum ? undefined : minimum, exclusiveMaximum ? undefined : maximum, ""),
    exclusiveMinimum && `above ${minimum}`,
    exclusiveMaximum && `below ${maximum}`,
    schema.multipleOf && `in steps of ${schema.multipleOf}`,
    between(schema.minLength, schema.maxLength, " characters"),
    between(schema.minItems, schema.maxItems, " items"),
    schema.type === "string" && format !== "byte" && format,
    schema.pattern && `matches ${schema.pattern}`,
    schema.default !== undefined && schema.default !== "" && typeof schema.default !== "object" && `default ${schema.default}`,
  ].filter((limit): limit is string => typeof limit === "string" && limit !== "");
}

/** The value that a new list item or a newly added group starts with. */
export function blank(schema: Schema): Json {
  if (schema.default !== undefined) return schema.default;
  if (schema.type === "object") return {};
  if (schema.type === "array") return [];
  if (shapeOf(schema) === "number") return schema.minimum ?? 0;
  return schema.enum?.[0] ?? (schema.type === "boolean" ? false : "");
}
