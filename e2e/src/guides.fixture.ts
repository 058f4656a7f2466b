import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { root, start, type Launch } from './belay.fixture.ts';

/** All of a page's blocks in one language, as one text. */
export function codeIn(page: string, language: 'sh' | 'js') {
  const blocks = [...readFileSync(join(root, page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)];
  const code = blocks.flatMap(([, tag, text]) => (tag === language ? [text] : [])).join('');
  expect(code, page).not.toBe('');
  return code;
}

/** Its standard output. The test fails at the first command that does. */
export async function shell(script: string, launch: Launch) {
  // What `npm test` tells its children about this checkout would steer an inner npm.
  const env = {
    npm_config_local_prefix: undefined,
    npm_config_workspace: undefined,
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    ...launch.env,
  };
  const { status, stdout, stderr } = await start('bash', ['-euxc', script], { ...launch, env }).ended;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}
