import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe } from '@jest/globals';
import { chromium } from 'playwright-core';
import { afterThisTest } from './app.js';

const executablePath =
  process.env.CHROMIUM ??
  process.env
    .PATH!.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
if (!executablePath && process.env.REQUIRE_CHROMIUM)
  throw new Error('REQUIRE_CHROMIUM is set, but chromium is not installed');
if (!executablePath)
  process.stderr.write('chromium is not installed, so the tests that need it are skipped.\n');

export const describeWithChromium = executablePath ? describe : describe.skip;

/** One browser for a describe block. The function that it returns opens a page with no cookies. */
export function useChromium() {
  let browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath })));
  afterAll(() => browser.close());
  return async (options = {}) => {
    const context = await browser.newContext(options);
    afterThisTest(() => context.close());
    return context.newPage();
  };
}

/** With `SCREENSHOTS` set to a folder, saves the page in light and dark. */
export async function screenshot(page, name) {
  if (!process.env.SCREENSHOTS) return;
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(200);
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
}
