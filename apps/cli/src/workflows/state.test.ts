import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { StateFile } from './state.ts';

const identity = { name: 'it', namespace: 'default', uid: '1', creationTimestamp: '2026-01-01T00:00:00Z' };
const header = { digest: 'd', server: 'https://own', identity };
const progress = Object({
  annotations: {},
  status: { phase: 'Running', startedAt: identity.creationTimestamp, nodes: {} },
});
const west = { name: 'west', server: 'https://west', namespace: 'apps' };

async function reopened(path: string) {
  const file = new StateFile(path);
  expect(await file.read('d')).toMatchObject(header);
  return file;
}

test('a file with no contexts gains each as it is used, and then holds a rerun to it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'belay-state-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'state');
  await new StateFile(path).save(header, progress);
  expect(readFileSync(path, 'utf8')).not.toContain('contexts');
  await (await reopened(path)).saveContext(west);
  await (await reopened(path)).save(header, progress);

  const file = await reopened(path);
  await file.expectContexts(async () => west);
  for (const change of [{ server: 'https://east' }, { namespace: 'other' }])
    await expect(file.expectContexts(async () => ({ ...west, ...change }))).rejects.toThrow(
      'the context west led to the namespace apps on https://west',
    );
});
