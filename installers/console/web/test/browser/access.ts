import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { api, button, click, eventually, field, link, oneTimeLink, sees, signIn, statusWith, tokens, visit } from "./site";

async function signOutEndsTheToken(page: Page): Promise<void> {
  const token = await page.evaluate(() => sessionStorage.getItem("outrigger.token") ?? "");
  assert.equal(await statusWith(token, "/api"), 200);
  await click(button(page, "Sign out"));
  await field(page, "Token").waitFor();
  await eventually(async () => assert.equal(await statusWith(token, "/api"), 401));
}

visit("a browser is led from / to signing in with a token, and on to the overview", async (page) => {
  await page.goto("/");
  await field(page, "Token").fill("wrong");
  await click(button(page, "Sign in with token"));
  await sees(page, "does not know this token");
  await field(page, "Token").fill(` Bearer ${tokens.admin} `);
  await click(button(page, "Sign in with token"));

  const part = (name: string) => page.getByRole("region", { name, exact: true });
  await sees(part("Health"), "Healthy");
  await sees(part("Store"), /\d\s[KM]iB/);
  await sees(part("Requests"), /\d \/s/);
  await sees(part("Memory"), /\d\sMiB/);
  await sees(part("Peers"), "this server");
  await sees(part("Plugins").getByRole("listitem").filter({ hasText: "netconfig" }), /Running|Sleeping/);
  const involvedObject = { apiVersion: "v1", kind: "ConfigMap", namespace: "default", name: "fan" };
  await api("POST", "/api/v1/namespaces/default/events", {
    metadata: { name: "fan" },
    involvedObject,
    type: "Warning",
    message: "It has stopped.",
  });
  await sees(part("Recent warnings"), "It has stopped.");
});

visit("a one-time link signs in one browser, and its tabs", async (page) => {
  const url = oneTimeLink();
  await page.goto(url);
  await sees(page.getByRole("banner"), "admin");
  assert.doesNotMatch(page.url(), /link=/);

  const tab = await page.context().newPage();
  await tab.goto("/console/");
  await sees(tab.getByRole("banner"), "admin");
  await tab.close();

  const stranger = await page.context().newPage();
  await stranger.goto(url);
  await sees(stranger, "This link has been used");
  await stranger.close();
  await signOutEndsTheToken(page);
});

visit("a name and a password sign in where OAuth is on", async (page) => {
  await page.goto("/console/");
  await field(page, "User name").fill("alice");
  await field(page, "Password").fill("wrong");
  await click(button(page, "Sign in"));
  await sees(page, "The name or the password is wrong.");
  await field(page, "Password").fill("correct horse");
  await click(button(page, "Sign in"));
  await sees(page.getByRole("banner"), "alice");
  await signOutEndsTheToken(page);
});

visit("only what the user may do is offered", async (page) => {
  const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";
  const rules = [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list"] },
    { apiGroups: [""], resources: ["configmaps"], verbs: ["update"], resourceNames: ["hers"] },
  ];
  await api("POST", `${rbac}/roles`, { metadata: { name: "vera" }, rules });
  const binding = { roleRef: { kind: "Role", name: "vera" }, subjects: [{ kind: "User", name: "vera" }] };
  await api("POST", `${rbac}/rolebindings`, { metadata: { name: "vera" }, ...binding });
  await api("POST", "/api/v1/namespaces/default/configmaps", { metadata: { name: "hers" } });

  const answered = (verb: string) =>
    page.waitForResponse((reply) => reply.request().postData()?.includes(`"verb":"${verb}","group":""`) ?? false);
  await Promise.all([signIn(page, tokens.vera, "#/configmaps"), answered("create")]);
  await link(page, "hers").waitFor();
  await link(page.getByRole("navigation", { name: "Kinds" }), "ConfigMaps").waitFor();
  assert.equal(await page.getByText(/^(Create|Secrets|Interfaces)$/).count(), 0);

  await Promise.all([click(link(page, "hers")), answered("delete")]);
  await link(page, "Edit").waitFor();
  assert.equal(await button(page, "Delete").count(), 0);
  await api("PATCH", "/api/v1/namespaces/default/configmaps/hers", { data: { seen: "without the right to watch" } });
  await sees(page, "without the right to watch");
});

visit("one user's namespace is not chosen for the next", async (page) => {
  await signIn(page, tokens.admin);
  await field(page, "Namespace").selectOption("kube-system");
  await click(button(page, "Sign out"));
  await field(page, "Token").fill(tokens.vera);
  await Promise.all([page.waitForEvent("load"), click(button(page, "Sign in with token"))]);
  await eventually(async () => assert.equal(await field(page, "Namespace").inputValue(), "default"));
});
