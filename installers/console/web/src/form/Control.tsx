import { useContext, useState } from "preact/hooks";
import { messageOf } from "../api/http";
import { equal, type Json, narrowInteger } from "../model/json";
import type { Schema, Shape } from "../model/schema";
import { decodeText, encodeText, hidden, holdsSecrets } from "../model/secrets";
import { fromYaml, toYaml } from "../model/yaml";
import { type FieldProps, FormContext } from "./context";

type Props = FieldProps & {
  shape: Shape;
  aria: { id: string; "aria-invalid": boolean; "aria-required"?: boolean; "aria-describedby": string };
};

/** Turns a value into what is typed, and back. parse throws what is wrong. */
type Codec = { format: (value: Json) => string; parse: (text: string) => Json };

function parseNumber(text: string, whole: boolean): Json {
  const trimmed = text.trim();
  if (/^-?\d+$/.test(trimmed)) return narrowInteger(BigInt(trimmed));
  if (!whole && trimmed !== "" && Number.isFinite(Number(trimmed))) return Number(trimmed);
  throw new Error(whole ? "Give a whole number, such as 42." : "Give a number, such as 0.5.");
}

function codecOf(shape: Shape, schema: Schema, binary: boolean): Codec {
  if (shape === "free") return { format: toYaml, parse: fromYaml };
  if (shape === "number") return { format: String, parse: (text) => parseNumber(text, schema.type === "integer") };
  if (schema["x-kubernetes-int-or-string"])
    return { format: String, parse: (text) => (/^-?\d+$/.test(text) ? parseNumber(text, true) : text) };
  if (schema.format === "byte" && !binary) return { format: (value) => decodeText(`${value}`) ?? "", parse: encodeText };
  return { format: String, parse: (text) => text };
}

export function Control(props: Props) {
  return props.shape === "choice" ? <Choice {...props} /> : <Typed {...props} />;
}

function Choice({ schema, value, bare, aria, onChange }: Props) {
  const choices = [...new Set([...(schema.enum ?? [true, false]), ...(value === undefined ? [] : [value])])];
  return (
    <select
      {...aria}
      value={value === undefined ? -1 : choices.indexOf(value)}
      onChange={(e) => onChange(choices[Number(e.currentTarget.value)])}
    >
      {!bare && <option value={-1}>Not set</option>}
      {choices.map((choice, i) => (
        <option key={i} value={i}>
          {choice === "" ? "(empty)" : `${choice}`}
        </option>
      ))}
    </select>
  );
}

function Typed({ shape, schema, path, value, bare, aria, onChange }: Props) {
  const { secrecy } = useContext(FormContext);
  // What was typed, such as "1.0", stays for as long as the value is the one that it gave.
  const [typed, setTyped] = useState<{ text: string; value: Json | undefined; problem: string }>();
  const [binary, setBinary] = useState(false);
  const own = typed && equal(typed.value, value) ? typed : undefined;
  if (!own && schema.format === "byte") setBinary(typeof value === "string" && decodeText(value) === undefined);
  const codec = codecOf(shape, schema, binary);
  const text = own?.text ?? (value === undefined || value === null ? "" : codec.format(value));

  const onInput = ({ currentTarget: { value: text } }: { currentTarget: { value: string } }) => {
    try {
      const parsed = text === "" ? (bare ? "" : undefined) : codec.parse(text);
      setTyped({ text, value: parsed, problem: "" });
      onChange(parsed);
    } catch (error) {
      setTyped({ text, value, problem: messageOf(error) });
    }
  };
  const common = {
    ...aria,
    "aria-invalid": aria["aria-invalid"] || Boolean(own?.problem),
    ref: (element: HTMLInputElement | HTMLTextAreaElement | null) => element?.setCustomValidity(own?.problem ?? ""),
    value: text,
    spellcheck: false,
    autocapitalize: "none" as const,
    onInput,
  };

  const lines = text.split("\n").length;
  const secret = shape === "free" ? holdsSecrets({ value }, ([, ...below]) => secrecy([...path, ...below])) : secrecy(path);
  if (secret && !own && (lines > 1 || shape === "free")) return <input {...aria} readOnly value={`${hidden} Show secrets to edit this.`} />;
  // A line break in what is pasted must survive, which it does only in a text area.
  const isDocument = shape === "free" || lines > 1 || (bare && typeof path.at(-1) === "string" && path[0] !== "metadata");
  if (isDocument) {
    const placeholder = shape === "free" ? "YAML" : "Value";
    return (
      <textarea
        {...common}
        class={secret ? "veiled" : undefined}
        rows={Math.min(lines, 16)}
        placeholder={placeholder}
        title={binary ? "base64" : undefined}
      />
    );
  }
  if (secret) return <input {...common} type="password" autocomplete="new-password" />;
  const numeric = schema.type === "integer" && (schema.minimum ?? -1) >= 0;
  return (
    <input {...common} class={shape === "number" ? "short" : undefined} inputMode={numeric ? "numeric" : undefined} autocomplete="off" />
  );
}
