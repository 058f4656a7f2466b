import { chromium, type Browser } from 'playwright-core';
import { pathOf } from './node/requirements.ts';

/** `CHROMIUM` names the program, unless it is on the PATH. */
export function openBrowser(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM ?? pathOf('chromium') ?? pathOf('google-chrome');
  if (executablePath === undefined)
    throw new Error('Chromium is missing: put it on the PATH, or name it in CHROMIUM.');
  return chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}
