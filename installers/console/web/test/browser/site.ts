// The server that test/clients has started, and a Chromium to visit it with.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type APIRequestContext, type Browser, chromium, type Locator, type Page, request } from "playwright-core";

function setting(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run this with make test-clients`);
}

export const origin = setting("CONSOLE_SERVER");
export const dataDir = setting("CONSOLE_DATA_DIR");
export const tokens = { admin: "admin-token-0123456789", vera: "vera-token-0123456789" };
export const interfaces = "/apis/net.example.com/v1/interfaces";

/** Bounds each wait. Only a failure takes this long. */
const patience = 180_000;

let browser: Browser;
let client: APIRequestContext;

before(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--ignore-certificate-errors"];
  browser = await chromium.launch({ executablePath: setting("CONSOLE_CHROMIUM"), args, timeout: patience });
  client = await request.newContext({ baseURL: origin, ignoreHTTPSErrors: true, timeout: patience });
});

after(async () => {
  await client.dispose();
  await browser.close();
});

/** Calls the API as the administrator. A PATCH is a merge patch. */
export async function api<T>(method: string, path: string, body?: object | string): Promise<T> {
  const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
  const headers = { Authorization: `Bearer ${tokens.admin}`, "Content-Type": type, Connection: "close" };
  const reply = await client.fetch(path, {
    method,
    headers,
    data: Buffer.from(typeof body === "string" ? body : (JSON.stringify(body) ?? "")),
  });
  assert.ok(reply.ok(), `${method} ${path}: ${await reply.text()}`);
  return reply.json();
}

export async function statusWith(token: string, path: string, method = "GET"): Promise<number> {
  return (await client.fetch(path, { method, headers: { Authorization: `Bearer ${token}`, Connection: "close" } })).status();
}

export function oneTimeLink(): string {
  return execFileSync(setting("CONSOLE_OUTRIGGER"), ["console", "--data-dir", dataDir], { encoding: "utf8", stdio: "pipe" }).trim();
}

export async function eventually(check: () => unknown): Promise<void> {
  for (const deadline = performance.now() + patience; ; await sleep(50)) {
    try {
      await check();
      return;
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
  }
}

/** Runs a test in a browser profile of its own. A script error, an alert or a breach of the page's policy fails it. */
export function visit(name: string, run: (page: Page) => Promise<void>): void {
  test(name, async () => {
    const context = await browser.newContext({ ignoreHTTPSErrors: true, baseURL: origin });
    context.setDefaultTimeout(patience);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(`${error.stack}`));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (sent) => sent.url().startsWith(`${origin}/`) || faults.push(`asked for ${sent.url()}`));
    page.on("dialog", (dialog) => {
      faults.push(`${dialog.type()}: ${dialog.message()}`);
      return dialog.accept();
    });
    try {
      await run(page);
      assert.deepEqual(faults, []);
    } catch (error) {
      console.error(`${name}: the page was at ${page.url()}\n${await page.locator("body").ariaSnapshot()}\n${faults.join("\n")}`);
      throw error;
    } finally {
      await context.close();
    }
  });
}

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function link(within: Page | Locator, name: string): Locator {
  return within.getByRole("link", { name, exact: true });
}

export function field(page: Page, name: string): Locator {
  return page.getByLabel(name, { exact: true });
}

/** Clicks in one step. A pointer's press and release can miss when a reply moves the page between them. */
export async function click(target: Locator): Promise<void> {
  await target.waitFor();
  await target.dispatchEvent("click");
}

export function sees(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export async function signIn(page: Page, token: string, hash = ""): Promise<void> {
  await page.goto(`/console/${hash}`);
  await field(page, "Token").fill(token);
  await field(page, "Token").press("Enter");
  await button(page, "Sign out").waitFor();
}

/** Returns what a screen reader is told about a field: its errors, and its description. */
export function descriptionOf(input: Locator): Promise<string> {
  return input.evaluate((element) =>
    (element.getAttribute("aria-describedby") ?? "")
      .split(" ")
      .map((id) => document.getElementById(id)?.textContent)
      .join(" "),
  );
}
