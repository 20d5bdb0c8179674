import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmdirSync } from "node:fs";
import type { Page } from "playwright-core";
import { api, button, dataDir, descriptionOf, eventually, field, interfaces, link, sees, signIn, tokens, visit } from "./site";

type Interface = { spec: { mtu?: number; addresses?: string[] } };

async function reviewAnd(page: Page, action: string): Promise<void> {
  await button(page, "Review").click();
  await button(page, action).click();
  await link(page, "Edit").waitFor();
}

visit("an Interface is made by form, shows its plugin's errors, and turns Ready live", async (page) => {
  const file = `${dataDir}/plugins/netconfig/10-lan.network`;
  mkdirSync(file, { recursive: true }); // in the plugin's way, so that Ready cannot come early
  await signIn(page, tokens.admin);
  await link(page, "Interfaces").click();
  await link(page, "Create").click();
  await field(page, "Name").fill("lan");
  await field(page, "MTU").fill("9000");
  assert.match(await descriptionOf(field(page, "MTU")), /The largest packet.*68 to 65535/);
  await button(page, "Add to Addresses").click();
  await field(page, "Addresses 1").fill("192.0.2.1/24");
  await button(page, "Add to Addresses").click();
  await field(page, "Addresses 2").fill("192.0.2.2");
  await button(page, "Review").click();
  await eventually(async () => assert.match(await descriptionOf(field(page, "Addresses 2")), /must be an IP address with a prefix length/));
  assert.equal(await field(page, "Addresses 1").getAttribute("aria-invalid"), "false");

  await field(page, "Addresses 2").fill("2001:db8::1/64");
  await button(page, "Review").click();
  await sees(page.getByRole("insertion"), "mtu: 9000");
  await button(page, "Create").click();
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
  await link(page, "Overview").click();
  await sees(page, "Recent warnings");
  await page.goBack();
  await button(page, "Review").click();
  await sees(page.getByRole("deletion"), "mtu: 1500");

  await api("PATCH", `${interfaces}/shared`, { spec: { mtu: 1300, addresses: ["192.0.2.9/24"] } });
  await button(page, "Save").click();
  await sees(page, "You both changed spec.mtu");
  await sees(page.getByRole("deletion"), "mtu: 1300");
  assert.equal((await api<Interface>("GET", `${interfaces}/shared`)).spec.mtu, 1300);
  await button(page, "Save").click();
  await link(page, "Edit").waitFor();
  assert.deepEqual((await api<Interface>("GET", `${interfaces}/shared`)).spec, { mtu: 1400, addresses: ["192.0.2.9/24"] });
});

visit("YAML is checked by line, and history undoes an edit and a deletion", async (page) => {
  const path = "/api/v1/namespaces/default/configmaps/motd";
  const stored = async () => (await api<{ data: object }>("GET", path)).data;
  const yaml = (data: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motd, namespace: default}\ndata:\n  ${data}\n`;
  await api("POST", "/api/v1/namespaces/default/configmaps", { metadata: { name: "motd" }, data: { text: "first" } });
  await signIn(page, tokens.admin, "#/configmaps/default/motd?edit");
  await button(page, "YAML").click();
  for (const [data, complaint] of [
    ["a: b: c", /at line 5/],
    ["bad key: x", /Line 5.*a valid config key/],
  ] as const) {
    await field(page, "YAML").fill(yaml(data));
    await button(page, "Review").click();
    await page.getByRole("alert").filter({ hasText: complaint }).waitFor();
  }
  await field(page, "YAML").fill(yaml("text: second"));
  await reviewAnd(page, "Save");
  assert.deepEqual(await stored(), { text: "second" });

  await link(page, "History").click();
  await sees(page, "Updated by root");
  await button(page, "Undo to this").click();
  await sees(page, "Review the change");
  await button(page, "Save").click();
  await button(page, "Delete").waitFor();
  assert.deepEqual(await stored(), { text: "first" });

  await button(page, "Delete").click();
  await button(page, "Delete ConfigMap").click();
  await link(page, "Create").waitFor();
  await page.goto("/console/#/configmaps/default/motd?history");
  await sees(page, "Deleted by root");
  await button(page, "Undo to this").click();
  await button(page, "Create").click();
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
  await button(page, "Add to Rules").click();
  await field(page, "Action").selectOption("Deny");
  await field(page, "Port").fill("70000");
  await button(page, "Add Log").click();
  await field(page, "On").selectOption("false");
  await button(page, "Review").click();
  await eventually(async () => assert.match(await descriptionOf(field(page, "Port")), /less than or equal to 65535/));
  await field(page, "Port").fill("22");
  await reviewAnd(page, "Create");
  await link(page, "YAML").click();
  await sees(page, 'log: "on": false rules: - action: Deny port: 22 serial: 9007199254740993');

  await page.goto("/console/#/firewalls.test.example.com?reference");
  await button(page, "rules").click();
  await sees(page, "one of Allow, Deny");
  await sees(page, "kubectl get firewalls.test.example.com");
  await sees(page, /^curl .*\/apis\/test\.example\.com\/v1\/firewalls$/);
});
