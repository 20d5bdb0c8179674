import { useContext, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/http";
import { decodeText, encodeText } from "../model/base64";
import { equal, type Json, narrowInteger } from "../model/json";
import type { Schema, Shape } from "../model/schema";
import { hidden, holdsSecrets } from "../model/secrets";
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

/** A text area reports each line break as LF, so a text whose lines all end in CRLF needs them put back. */
function keepingLineEnds(codec: Codec, value: Json | undefined): Codec {
  const text = typeof value === "string" ? codec.format(value) : "";
  if (!text.includes("\r\n") || /(?<!\r)\n/.test(text)) return codec;
  return {
    format: (value) => codec.format(value).replaceAll("\r\n", "\n"),
    parse: (typed) => codec.parse(typed.replaceAll("\n", "\r\n")),
  };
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

/** What was typed, such as "1.0", stays for as long as the value is the one that it gave. */
function useText({ shape, schema, value, bare, onChange }: Props) {
  const [typed, setTyped] = useState<{ text: string; value: Json | undefined; problem: string }>();
  const binary = useRef(false);
  const own = typed && equal(typed.value, value) ? typed : undefined;
  if (!own) binary.current = schema.format === "byte" && typeof value === "string" && decodeText(value) === undefined;
  const codec = keepingLineEnds(codecOf(shape, schema, binary.current), value);
  const type = (text: string) => {
    try {
      const parsed = text === "" && !bare ? undefined : codec.parse(text); // an item cannot be unset
      setTyped({ text, value: parsed, problem: "" });
      onChange(parsed);
    } catch (error) {
      setTyped({ text, value, problem: messageOf(error) });
    }
  };
  const text = own?.text ?? (value === undefined || value === null ? "" : codec.format(value));
  return { text, type, problem: own?.problem ?? "", touched: own !== undefined, binary: binary.current };
}

function Typed(props: Props) {
  const { shape, schema, path, value, bare, aria } = props;
  const { secrecy } = useContext(FormContext);
  const { text, type, problem, touched, binary } = useText(props);
  const lines = text.split("\n").length;
  const multiline = useRef(shape === "free" || (bare && path.length === 2 && typeof path[1] === "string"));
  multiline.current ||= lines > 1;

  // An input drops the line breaks of what is pasted, such as a certificate, so it gives way to a text area.
  const onPaste = (event: ClipboardEvent & { currentTarget: HTMLInputElement }) => {
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (shape !== "text" || !pasted.trim().includes("\n")) return;
    event.preventDefault();
    const { selectionStart, selectionEnd } = event.currentTarget;
    type(text.slice(0, selectionStart ?? 0) + pasted.replaceAll("\r\n", "\n") + text.slice(selectionEnd ?? text.length));
    requestAnimationFrame(() => document.getElementById(aria.id)?.focus());
  };
  const common = {
    ...aria,
    "aria-invalid": aria["aria-invalid"] || problem !== "",
    ref: (element: HTMLInputElement | HTMLTextAreaElement | null) => element?.setCustomValidity(problem),
    value: text,
    spellcheck: false,
    autocapitalize: "none" as const,
    onInput: (event: { currentTarget: { value: string } }) => type(event.currentTarget.value),
  };

  const secret = shape === "free" ? holdsSecrets(value, secrecy, path) : secrecy(path);
  if (multiline.current && secret && text && !touched)
    return <input {...aria} readOnly value="" placeholder={hidden} title="Show secrets to edit this" />;
  if (multiline.current) {
    const placeholder = shape === "free" ? "YAML" : schema.format === "byte" ? "Text, not base64" : "Value";
    const title = binary ? "Binary data, in base64" : undefined;
    return (
      <textarea
        {...common}
        class={secret && text ? "veiled" : undefined}
        rows={Math.min(lines, 16)}
        placeholder={placeholder}
        title={title}
      />
    );
  }
  if (secret) return <input {...common} type="password" autocomplete="new-password" onPaste={onPaste} />;
  const inputMode = schema.type === "integer" && (schema.minimum ?? -1) >= 0 ? "numeric" : undefined;
  return <input {...common} class={shape === "number" ? "short" : undefined} inputMode={inputMode} autocomplete="off" onPaste={onPaste} />;
}
