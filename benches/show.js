// Prints the seconds that Chromium takes to show each report: show.js FILE... Needs `npm ci`.

import { launch } from "../tests/browser/harness.js";

const [browser, seconds] = [await launch(), []];
for (const file of process.argv.slice(2)) {
  const page = await browser.newPage();
  const started = performance.now();
  await page.goto(`file://${file}`);
  await page.screenshot();
  seconds.push((performance.now() - started) / 1000);
  await page.close();
}
console.log(JSON.stringify(seconds));
await browser.close();
