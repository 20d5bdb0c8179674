import { useRef } from "preact/hooks";
import type { Fault } from "../model/faults";
import { offsetOf } from "../model/yaml";
import { Notice } from "../ui/parts";

export function YamlEditor({ text, faults, onChange }: { text: string; faults: Fault[]; onChange: (text: string) => void }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const lines = text.split("\n").length;
  const placed = faults.map((fault) => {
    const offset = offsetOf(text, fault.path);
    return { ...fault, offset, line: text.slice(0, offset).split("\n").length };
  });
  const jump = (offset: number) => {
    area.current?.setSelectionRange(offset, `${text}\n`.indexOf("\n", offset));
    area.current?.focus();
  };
  return (
    <>
      {placed.map(({ field, message, offset, line }) => (
        <Notice key={field + message} tone="bad">
          <button type="button" class="link" onClick={() => jump(offset)}>
            Line {line}
          </button>{" "}
          <code>{field}</code> {message}
        </Notice>
      ))}
      <div class="code yaml">
        <pre aria-hidden="true">{Array.from({ length: lines }, (_, i) => i + 1).join("\n")}</pre>
        <textarea
          ref={area}
          aria-label="YAML"
          aria-invalid={faults.length > 0}
          rows={Math.max(lines + 1, 16)}
          wrap="off"
          spellcheck={false}
          autocapitalize="none"
          value={text}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </div>
    </>
  );
}
