import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmdirSync } from "node:fs";
import type { Page } from "playwright-core";
import {
  api,
  button,
  click,
  dataDir,
  descriptionOf,
  eventually,
  field,
  interfaces,
  link,
  oneTimeLink,
  sees,
  signIn,
  statusWith,
  tokens,
  visit,
} from "./site";

type Interface = { spec: { mtu?: number; addresses?: string[] } };

async function reviewAnd(page: Page, action: string): Promise<void> {
  await click(button(page, "Review"));
  await click(button(page, action));
  await link(page, "Edit").waitFor();
}

visit("an Interface is made by form, shows its plugin's errors, and turns Ready live", async (page) => {
  const file = `${dataDir}/plugins/netconfig/10-lan.network`;
  mkdirSync(file, { recursive: true }); // in the plugin's way, so that Ready cannot come early
  await signIn(page, tokens.admin);
  await click(link(page, "Interfaces"));
  await click(link(page, "Create"));
  await field(page, "Name").fill("lan");
  await field(page, "MTU").fill("9000");
  assert.match(await descriptionOf(field(page, "MTU")), /The largest packet.*68 to 65535/);
  await click(button(page, "Add to Addresses"));
  await field(page, "Addresses 1").fill("192.0.2.1/24");
  await click(button(page, "Add to Addresses"));
  await field(page, "Addresses 2").fill("192.0.2.2");
  await click(button(page, "Review"));
  await eventually(async () => assert.match(await descriptionOf(field(page, "Addresses 2")), /must be an IP address with a prefix length/));
  assert.equal(await field(page, "Addresses 1").getAttribute("aria-invalid"), "false");

  await field(page, "Addresses 2").fill("2001:db8::1/64");
  await click(button(page, "Review"));
  await sees(page.getByRole("insertion"), "mtu: 9000");
  await click(button(page, "Create"));
  await sees(page, /^Not ready$/);
  await sees(page.getByRole("region", { name: "Conditions" }), "write 10-lan.network");
  await sees(page.getByRole("region", { name: "Events" }), "write 10-lan.network");
  rmdirSync(file);
  await sees(page.locator(".heading"), /^Ready$/);
  assert.match(readFileSync(file, "utf8"), /MTUBytes=9000.*Address=2001:db8::1\/64/s);
});

visit("the keyboard alone makes an object", async (page) => {
  const focused = () => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
  const tabTo = async (target: ReturnType<typeof field>) => {
    await target.waitFor();
    await eventually(async () => {
      if (await target.evaluate((element) => element === document.activeElement)) return;
      await page.keyboard.press("Tab");
      assert.fail(`the focus is on ${await focused()}`);
    });
  };
  await signIn(page, tokens.admin, "#/interfaces.net.example.com?new");
  await tabTo(field(page, "Name"));
  await page.keyboard.type("keys");
  await tabTo(button(page, "Add to Addresses"));
  await page.keyboard.press("Enter");
  await field(page, "Addresses 1").and(page.locator(":focus")).waitFor();
  await page.keyboard.type("192.0.2.7/24\n");
  await tabTo(button(page, "Create"));
  await page.keyboard.press("Enter");
  await link(page, "Edit").waitFor();
  assert.deepEqual((await api<Interface>("GET", `${interfaces}/keys`)).spec, { addresses: ["192.0.2.7/24"] });
});

visit("a conflict loses neither what was typed nor the other's change", async (page) => {
  await api("POST", interfaces, { apiVersion: "net.example.com/v1", kind: "Interface", metadata: { name: "shared" }, spec: { mtu: 1500 } });
  await signIn(page, tokens.admin, "#/interfaces.net.example.com/shared?edit");
  await field(page, "MTU").fill("1400");
  await click(link(page, "Overview"));
  await sees(page, "Recent warnings");
  await page.goBack();
  await click(button(page, "Review"));
  await sees(page.getByRole("deletion"), "mtu: 1500");

  await api("PATCH", `${interfaces}/shared`, { spec: { mtu: 1300, addresses: ["192.0.2.9/24"] } });
  await click(button(page, "Save"));
  await sees(page, "You both changed spec.mtu");
  await sees(page.getByRole("deletion"), "mtu: 1300");
  assert.equal((await api<Interface>("GET", `${interfaces}/shared`)).spec.mtu, 1300);

  await api("PATCH", `${interfaces}/shared`, { spec: { addresses: ["192.0.2.8/24"] } });
  await click(button(page, "Save"));
  await sees(page, "192.0.2.8/24");
  await sees(page, "You both changed spec.mtu");
  await click(button(page, "Save"));
  await link(page, "Edit").waitFor();
  assert.deepEqual((await api<Interface>("GET", `${interfaces}/shared`)).spec, { mtu: 1400, addresses: ["192.0.2.8/24"] });
});

visit("YAML is checked by line, and history undoes an edit and a deletion", async (page) => {
  const path = "/api/v1/namespaces/default/configmaps/motd";
  const stored = async () => (await api<{ data: object }>("GET", path)).data;
  const yaml = (data: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motd, namespace: default}\ndata:\n  ${data}\n`;
  await api("POST", "/api/v1/namespaces/default/configmaps", { metadata: { name: "motd" }, data: { text: "first" } });
  await signIn(page, tokens.admin, "#/configmaps/default/motd?edit");
  await click(button(page, "YAML"));
  for (const [data, complaint] of [
    ["a: b: c", /at line 5/],
    ["a: b\ndta: {}", /Line 6.*no such field/],
    ["bad key: x", /Line 5.*a valid config key/],
  ] as const) {
    await field(page, "YAML").fill(yaml(data));
    await click(button(page, "Review"));
    await page.getByRole("alert").filter({ hasText: complaint }).waitFor();
  }
  await field(page, "YAML").fill(yaml("text: second"));
  await reviewAnd(page, "Save");
  assert.deepEqual(await stored(), { text: "second" });

  await click(link(page, "History"));
  await sees(page, "Updated by root");
  await click(button(page, "Undo to this"));
  await sees(page, "Review the change");
  await click(button(page, "Save"));
  await button(page, "Delete").waitFor();
  assert.deepEqual(await stored(), { text: "first" });

  await click(button(page, "Delete"));
  await click(button(page, "Delete ConfigMap"));
  await link(page, "Create").waitFor();
  await page.goto("/console/#/configmaps/default/motd?history");
  await sees(page, "Deleted by root");
  await click(button(page, "Undo to this"));
  await click(button(page, "Create"));
  await link(page, "Edit").waitFor();
  assert.deepEqual(await stored(), { text: "first" });
});

visit("a CRD gets a form of choices, lists and nested objects, which keeps large numbers exact", async (page) => {
  const object = (properties: object, required: string[] = []) => ({ type: "object", properties, required });
  const rule = object({ action: { type: "string", enum: ["Allow", "Deny"] }, port: { type: "integer", maximum: 65535 } }, ["action"]);
  const spec = object({ serial: { type: "integer" }, rules: { type: "array", items: rule }, log: object({ on: { type: "boolean" } }) });
  await api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "firewalls.test.example.com" },
    spec: {
      group: "test.example.com",
      scope: "Cluster",
      names: { kind: "Firewall", plural: "firewalls" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: object({ spec }) } }],
    },
  });
  await signIn(page, tokens.admin, "#/firewalls.test.example.com?new");
  await field(page, "Name").fill("edge");
  await field(page, "Serial").fill("9007199254740993");
  await click(button(page, "Add to Rules"));
  await field(page, "Action").selectOption("Deny");
  await field(page, "Port").fill("70000");
  await click(button(page, "Add Log"));
  await field(page, "On").selectOption("false");
  await click(button(page, "Review"));
  await eventually(async () => assert.match(await descriptionOf(field(page, "Port")), /less than or equal to 65535/));
  await field(page, "Port").fill("22");
  await reviewAnd(page, "Create");
  await click(link(page, "YAML"));
  await sees(page, 'log: "on": false rules: - action: Deny port: 22 serial: 9007199254740993');

  await page.goto("/console/#/firewalls.test.example.com?reference");
  await click(button(page, "rules"));
  await sees(page, "one of Allow, Deny");
  await sees(page, "kubectl get firewalls.test.example.com");
  await sees(page, /^curl .*\/apis\/test\.example\.com\/v1\/firewalls$/);
});

visit("what was typed outlives its session and its object", async (page) => {
  const configMaps = "/api/v1/namespaces/default/configmaps";
  await api("POST", configMaps, { metadata: { name: "fragile" }, data: { text: "old" } });
  await page.goto(oneTimeLink());
  await button(page, "Sign out").waitFor();
  await page.goto("/console/#/configmaps/default/fragile?edit");
  await field(page, "Data value 1").fill("typed");
  const token = await page.evaluate(() => sessionStorage.getItem("outrigger.token") ?? "");
  assert.equal(await statusWith(token, "/signout", "POST"), 204);
  await sees(page, "Your session has ended.");

  await api("DELETE", `${configMaps}/fragile`);
  await page.goto(oneTimeLink());
  await button(page, "Sign out").waitFor();
  await page.goto("/console/#/configmaps/default/fragile?edit");
  await click(button(page, "Review"));
  await sees(page, "It was deleted while you were editing.");
  await click(button(page, "Create"));
  await link(page, "Edit").waitFor();
  assert.deepEqual((await api<{ data: object }>("GET", `${configMaps}/fragile`)).data, { text: "typed" });
});

visit("a text keeps its CRLF line ends", async (page) => {
  const configMaps = "/api/v1/namespaces/default/configmaps";
  await api("POST", configMaps, { metadata: { name: "dos" }, data: { dos: "a\r\nb\r\n", unix: "a\nb\n" } });
  await signIn(page, tokens.admin, "#/configmaps/default/dos?edit");
  await field(page, "Data value 1").fill("a\nc\n");
  await field(page, "Data value 2").fill("a\nc\n");
  await reviewAnd(page, "Save");
  assert.deepEqual((await api<{ data: object }>("GET", `${configMaps}/dos`)).data, { dos: "a\r\nc\r\n", unix: "a\nc\n" });
});
