import assert from "node:assert/strict";
import { api, button, click, eventually, field, link, sees, signIn, tokens, visit } from "./site";

visit("markup in an object's fields stays text on every page", async (page) => {
  const markup = `<img id=planted src=x onerror=alert(1)>"'><b id=planted>&amp;`;
  const name = markup; // a role's name can hold nearly anything
  const rules = [{ apiGroups: [markup], resources: ["javascript:alert(1)"], verbs: ["get"] }];
  const role = { metadata: { name, annotations: { note: markup } }, rules };
  const { metadata } = await api<{ metadata: { uid: string } }>("POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles", role);
  const involvedObject = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name, uid: metadata.uid };
  const event = { metadata: { name: "markup" }, involvedObject, type: "Warning", reason: markup, message: markup };
  await api("POST", "/api/v1/namespaces/default/events", event);
  const staysText = async (region = page.getByRole("main")) => {
    await sees(region, markup);
    assert.equal(await page.locator("#planted, [href^=javascript]").count(), 0);
  };

  await signIn(page, tokens.admin);
  await staysText(page.getByRole("region", { name: "Recent warnings" }));
  await page.goto("/console/#/clusterroles.rbac.authorization.k8s.io");
  await field(page, "Filter").fill("planted");
  await staysText(page.getByRole("table"));
  await click(link(page.getByRole("table"), name));
  for (const card of ["Settings", "Metadata", "Events"]) await staysText(page.getByRole("region", { name: card }));
  await click(link(page, "YAML"));
  await staysText(page.locator(".code"));
  await click(link(page, "History"));
  await staysText(page.getByRole("insertion"));
  await click(link(page, "Edit"));
  assert.equal(await field(page, "API groups 1").inputValue(), markup);
  await staysText();
});

visit("secrets stay hidden until asked for", async (page) => {
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": '{"stringData":{"pin":"hunter2"}}' };
  await api("POST", "/api/v1/namespaces/default/secrets", { metadata: { name: "wifi", annotations }, stringData: { pin: "hunter2" } });
  const hidden = async (region = page.getByRole("main")) => {
    await sees(region, "••••");
    assert.doesNotMatch(await page.content(), /hunter|aHVudGVy/); // the same, in base64
  };
  await signIn(page, tokens.admin, "#/secrets/default/wifi");
  await hidden();
  await click(button(page, "Show secrets"));
  await sees(page, /^hunter2$/);
  await click(link(page, "YAML"));
  await hidden(page.locator(".code"));
  await click(link(page, "History"));
  await hidden(page.getByRole("insertion"));

  await click(link(page, "Edit"));
  assert.doesNotMatch(await field(page, "Data value 1").inputValue(), /hunter/);
  await click(button(page, "Show secrets"));
  await eventually(async () => assert.equal(await field(page, "Data value 1").inputValue(), "hunter2"));
  await field(page, "Data value 1").fill("hunter3 ü");
  await click(button(page, "Review"));
  await sees(page.getByRole("insertion"), "(changed)");
  await hidden();
  await click(button(page, "Save"));
  await link(page, "Edit").waitFor();
  type Secret = { metadata: { annotations: object }; data: { pin: string } };
  const { metadata, data } = await api<Secret>("GET", "/api/v1/namespaces/default/secrets/wifi");
  assert.deepEqual(metadata.annotations, annotations);
  assert.equal(Buffer.from(data.pin, "base64").toString(), "hunter3 ü");
});

visit("a list of 10,000 is filtered, sorted and kept live, on a phone", async (page) => {
  const configMaps = "/api/v1/namespaces/many/configmaps";
  const firstRowIs = (name: string) => link(page.getByRole("rowheader").first(), name).waitFor();
  await page.setViewportSize({ width: 360, height: 720 });
  await signIn(page, tokens.admin);
  await field(page, "Namespace").selectOption("many");
  await button(page, "Menu").click();
  await field(page, "Find a kind").fill("cm");
  await click(link(page, "ConfigMaps"));
  await sees(page, /^Live$/);
  await field(page, "Filter").fill("item-");
  await sees(page, /^10,000 /);
  await button(page, "Next").click();
  await firstRowIs("item-50");
  await click(button(page, "Name"));
  await firstRowIs("item-9999");

  await api("POST", configMaps, { metadata: { name: "item-10000", labels: { rack: "b" } } });
  await firstRowIs("item-10000");
  await field(page, "Filter").fill("rack=b");
  await sees(page, /^1 of 10,00/);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page scrolls sideways");
  await api("DELETE", `${configMaps}/item-10000`);
  await sees(page, "Nothing matches the filter.");
});
