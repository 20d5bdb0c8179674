import { type Kind, pathOf } from "../api/kinds";
import { shellWord } from "../model/format";

export type Command = { purpose: string; line: string };

function served(kind: Kind, commands: [verb: string, purpose: string, words: string][]): Command[] {
  return commands.filter(([verb]) => !verb || kind.verbs.includes(verb)).map(([, purpose, line]) => ({ purpose, line }));
}

function fileOf(kind: Kind): string {
  return shellWord(`${kind.name.toLowerCase()}.yaml`);
}

export function kubectlLines(kind: Kind, namespace: string): Command[] {
  const kubectl = kind.namespaced ? `kubectl -n ${shellWord(namespace)}` : "kubectl";
  const id = shellWord(kind.id);
  return served(kind, [
    ["list", "List", `${kubectl} get ${id}`],
    ["get", "Read one", `${kubectl} get ${id} NAME -o yaml`],
    ["create", "Create", `${kubectl} ${kind.verbs.includes("patch") ? "apply" : "create"} -f ${fileOf(kind)}`],
    ["patch", "Edit", `${kubectl} edit ${id} NAME`],
    ["delete", "Delete", `${kubectl} delete ${id} NAME`],
    ["", "Explain", `kubectl explain ${shellWord(kind.resource)} --api-version ${shellWord(kind.apiVersion)} --recursive`],
  ]);
}

export function curlLines(kind: Kind, namespace: string, origin: string): Command[] {
  const curl = (suffix: string, ...options: string[]) =>
    ['curl --cacert ca.crt -H "Authorization: Bearer $TOKEN"', ...options, shellWord(origin + pathOf(kind, namespace) + suffix)].join(" ");
  const body = (type: string) => `-H 'Content-Type: application/${type}' --data-binary @${fileOf(kind)}`;
  return served(kind, [
    ["list", "List", curl("")],
    ["watch", "Watch", curl("?watch=true", "-N")],
    ["get", "Read one", curl("/NAME")],
    ["create", "Create", curl("", body("yaml"))],
    ["patch", "Apply", curl("/NAME?fieldManager=curl", "-X PATCH", body("apply-patch+yaml"))],
    ["delete", "Delete", curl("/NAME", "-X DELETE")],
  ]);
}
