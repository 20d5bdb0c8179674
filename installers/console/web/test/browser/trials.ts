import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { api, button, click, dataDir, eventually, field, interfaces, link, sees, signIn, tokens, visit } from "./site";

function onDisk(name: string, pattern: RegExp): Promise<void> {
  return eventually(() => assert.match(readFileSync(`${dataDir}/plugins/netconfig/10-${name}.network`, "utf8"), pattern));
}

async function open(page: Page, name: string): Promise<void> {
  await api("POST", interfaces, { apiVersion: "net.example.com/v1", kind: "Interface", metadata: { name }, spec: { mtu: 1500 } });
  await onDisk(name, /MTUBytes=1500/);
  await signIn(page, tokens.admin, `#/interfaces.net.example.com/${name}`);
}

async function tryMTU(page: Page, mtu: string, length: string): Promise<void> {
  await click(link(page, "Edit"));
  await field(page, "MTU").fill(mtu);
  await click(button(page, "Review"));
  await field(page, "Time to confirm").selectOption(length);
  await click(button(page, "Apply with automatic revert"));
  await link(page, "Edit").waitFor();
}

// The trial may end before a slow machine shows it, so its countdown is the next test's matter.
visit("a change that nobody confirms is reverted", async (page) => {
  await open(page, "wan");
  await tryMTU(page, "1280", "10 seconds");
  await sees(page, "Change reverted");
  await sees(page.getByRole("region", { name: "Settings" }), /^1500$/);
  await onDisk("wan", /MTUBytes=1500/);
  await click(link(page, "History"));
  await sees(page.getByRole("insertion"), "mtu: 1280");
  await sees(page.getByRole("deletion"), "mtu: 1280");
});

visit("a trial counts down, also with the link cut, until it is kept or reverted", async (page) => {
  const countsDown = async () => {
    const first = await page.getByRole("timer").innerText();
    assert.match(first, /^\d+:\d\d$/);
    await eventually(async () =>
      assert.ok(Number((await page.getByRole("timer").innerText()).replace(":", "")) < Number(first.replace(":", ""))),
    );
  };
  await open(page, "dmz");
  await tryMTU(page, "1280", "1 hour");
  await onDisk("dmz", /MTUBytes=1280/);
  await page.reload();
  await countsDown();
  await click(button(page, "Revert now"));
  await sees(page, "Change reverted");
  await onDisk("dmz", /MTUBytes=1500/);

  await tryMTU(page, "", "1 hour"); // another manager owns the field, so an apply could not remove it
  await onDisk("dmz", /Name=dmz\n\n\[Network/);
  await page.getByRole("region", { name: "Change on trial" }).first().getByRole("timer").waitFor(); // above the one that has ended
  await click(button(page, "Dismiss"));
  await page.route("**/confirm", (route) => route.abort());
  await click(button(page, "Keep change"));
  await sees(page.getByRole("region", { name: "Change on trial" }), "The server does not answer.");
  await countsDown();
  await page.unroute("**/confirm");
  await click(button(page, "Keep change"));
  await sees(page, "Change confirmed");
  assert.deepEqual((await api<{ spec: object }>("GET", `${interfaces}/dmz`)).spec, {});
  await click(link(page, "Overview"));
  await page.getByText("Change confirmed").waitFor({ state: "detached" });
});
