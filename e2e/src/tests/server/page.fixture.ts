import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { openBrowser } from '../../harness/browser.ts';

const browser = await openBrowser();
afterAll(() => browser.close());

/** A tab with storage of its own. The test fails if its page throws, breaks the CSP or asks another origin. */
export async function openTab(origin: string) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 860 },
    deviceScaleFactor: process.env.SCREENSHOTS ? 1.5 : 1,
    reducedMotion: 'reduce',
  });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => request.url().startsWith(origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return {
    page,
    signIn: async (token: string, fragment = '') => {
      await page.goto(`${origin}/${fragment}`);
      await page.getByLabel(/token|Secret/).fill(token);
      await page.keyboard.press('Enter');
    },
    press: (name: string, within: Pick<Locator, 'getByRole'> = page) =>
      within.getByRole('button', { name, exact: true }).click(),
    /** Saves pictures, wide and narrow, light and dark, if `SCREENSHOTS` names a folder. */
    screenshot: async (name: string) => {
      const folder = process.env.SCREENSHOTS;
      if (!folder) return;
      for (const width of [390, 1280]) {
        await page.setViewportSize({ width, height: 860 });
        for (const colorScheme of ['dark', 'light'] as const) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({
            path: join(folder, `${name}-${width}-${colorScheme}.png`),
            fullPage: width < 500,
          });
        }
      }
    },
  };
}

export function expectText(locator: Locator, text: string | RegExp) {
  return expect.poll(() => locator.innerText(), { timeout: 60_000 }).toMatch(text);
}
