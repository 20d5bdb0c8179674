import { useLoad } from "../ui/hooks";
import { call } from "./http";
import type { Kind } from "./kinds";

const apiVersion = "authorization.k8s.io/v1";

/** Asks the server whether the user may take one action. */
export async function may(verb: string, kind: Kind, namespace?: string, name?: string): Promise<boolean> {
  if (!kind.verbs.includes(verb)) return false;
  // A namespace, and a project, are judged by the roles inside them.
  const own = kind.id === "namespaces" || kind.id === "projects.project.openshift.io" ? name : undefined;
  const resourceAttributes = { verb, group: kind.group, resource: kind.resource, namespace: kind.namespaced ? namespace : own, name };
  const body = { apiVersion, kind: "SelfSubjectAccessReview", spec: { resourceAttributes } };
  return (await call<{ status: { allowed: boolean } }>(`/apis/${apiVersion}/selfsubjectaccessreviews`, { body })).status.allowed;
}

/** Is undefined until the server has said. */
export function useMay(verb: string, kind: Kind | undefined, namespace?: string, name?: string): boolean | undefined {
  return useLoad([verb, kind?.id, namespace, name].join("/"), async () => kind !== undefined && may(verb, kind, namespace, name)).value;
}

type Rule = { verbs: string[]; apiGroups?: string[]; resources?: string[]; resourceNames?: string[] };
type Rules = { resourceRules?: Rule[]; incomplete?: boolean };

async function rulesIn(namespace: string): Promise<Rules> {
  const body = { apiVersion, kind: "SelfSubjectRulesReview", spec: { namespace } };
  return (await call<{ status: Rules }>(`/apis/${apiVersion}/selfsubjectrulesreviews`, { body })).status;
}

/** Returns which kinds the user can list or create, from two requests in place of one for each kind. */
export async function usableKinds(namespace: string): Promise<(kind: Kind) => boolean> {
  const nowhere = "-"; // no namespace has this name, so only what holds everywhere is returned
  const [everywhere, here] = await Promise.all([rulesIn(nowhere), rulesIn(namespace || nowhere)]);
  const covers = (list: string[] | undefined, item: string) => list?.includes("*") || list?.includes(item);
  return (kind) => {
    const { resourceRules = [], incomplete = false } = kind.namespaced ? here : everywhere;
    const verbs = ["list", "create", "get"].filter((verb) => kind.verbs.includes(verb));
    const grants = (rule: Rule) =>
      covers(rule.apiGroups, kind.group) && covers(rule.resources, kind.resource) && verbs.some((verb) => covers(rule.verbs, verb));
    return incomplete || resourceRules.some(grants);
  };
}
