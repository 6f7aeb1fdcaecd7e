// Drives one Chromium for tests/chromium.py: a JSON request a line in, a JSON reply a line out.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-sync"],
});
const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
context.setDefaultTimeout(60000);

let page;
let log;

async function openTab() {
  await page?.close();
  page = await context.newPage();
  log = { errors: [], requests: [] };
  page.on("pageerror", (error) => log.errors.push(error.stack ?? String(error)));
  page.on("console", (message) => message.type() === "error" && log.errors.push(message.text()));
  page.on("request", (request) => log.requests.push(request.url()));
  page.on("dialog", (dialog) => {
    log.errors.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
}

async function answer({ path, args }) {
  if (path[0] === "openTab") return openTab();
  if (path[0] === "log") return log;
  const owner = path.slice(0, -1).reduce((object, name) => object[name], page);
  const value = await owner[path.at(-1)](...args);
  // Playwright's own objects and screenshots mean nothing as JSON.
  const plain = typeof value !== "object" || [Object, Array].includes(value?.constructor);
  return plain ? value : null;
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await answer(JSON.parse(line)).then(
    (value) => ({ value: value ?? null }),
    (error) => ({ error: String(error) }),
  );
  console.log(JSON.stringify(reply));
}
await browser.close();
