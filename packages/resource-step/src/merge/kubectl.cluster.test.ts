// Differential tests: the same history of applies and foreign edits, through kubectl in one namespace and
// through Belay in another, must leave the same objects.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { objectAt, stringifyJson, type JsonObject } from '@belay/core';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { admin, gooseKind, workspace } from '../cluster.fixture.ts';
import { generatedHistories, writtenHistories, type History } from './histories.fixture.ts';

const custom = gooseKind();
const cache = mkdtempSync(join(tmpdir(), 'belay-kubectl-'));
afterAll(() => rmSync(cache, { recursive: true }));
beforeAll(async () => (await workspace()).put(custom.definition, custom.goose('first')));

async function kubectlApply(namespace: string, items: JsonObject[], flags: string[]) {
  const common = ['--kubeconfig', inject('kubeconfig'), '--cache-dir', cache, '-n', namespace];
  const running = promisify(execFile)(inject('kubectl'), [...common, 'apply', '-f', '-', ...flags]);
  running.child.stdin?.end(items.map((item) => stringifyJson(item)).join('\n'));
  await running;
}

async function targetOf({ apiVersion, kind }: History, namespace: string, name: string) {
  return { resource: await admin.discovery.resolveKind(apiVersion, kind), namespace, name };
}

/** Without what differs between any two objects. */
async function stateOf(history: History, namespace: string, name: string) {
  const object = await admin.get(await targetOf(history, namespace, name));
  const { labels, finalizers, annotations } = objectAt(object, 'metadata') ?? {};
  const metadata = { labels, finalizers, annotations };
  const text = stringifyJson({ ...object, status: undefined, metadata }).replaceAll(namespace, 'NAMESPACE');
  return JSON.parse(text, (key, value) => (/^belay\/|revision$/.test(key) ? undefined : value));
}

interface Manner {
  serverSideFrom?: number;
  theirFlags?: string[];
}

async function compare(histories: History[], { serverSideFrom = Infinity, theirFlags = [] }: Manner = {}) {
  const [theirs, ours] = await Promise.all([workspace(), workspace()]);
  for (let round = 0; histories.some(({ rounds }) => round < rounds.length); round++) {
    const due = histories.flatMap((history, index) => {
      const { apiVersion, kind, rounds } = history;
      const { apply, meddle } = rounds[round] ?? {};
      const name = `object-${index}`;
      const metadata = { ...objectAt(apply, 'metadata'), name };
      return apply ? [{ history, name, meddle, manifest: { apiVersion, kind, ...apply, metadata } }] : [];
    });
    const documents = due.map(({ manifest }) => manifest);
    const flags = round >= serverSideFrom ? ['--server-side'] : [];
    await Promise.all([
      kubectlApply(theirs.namespace, documents, [...flags, ...theirFlags]),
      ours.succeed({ action: 'apply', documents, flags }),
    ]);
    const checks = due.map(async ({ history, name, meddle }) => {
      const [expected, actual] = await Promise.all(
        [theirs, ours].map(({ namespace }) => stateOf(history, namespace, name)),
      );
      expect.soft(actual, `round ${round} of ${stringifyJson(history)}`).toEqual(expected);
      for (const { namespace } of meddle ? [theirs, ours] : []) {
        const type = history.kind === 'Goose' ? 'merge' : 'strategic';
        await admin.patch(await targetOf(history, namespace, name), type, meddle ?? {});
      }
    });
    await Promise.all(checks);
  }
  return histories.length;
}

test('written histories end as they do with kubectl', async () => {
  expect(await compare(writtenHistories(`${custom.group}/v1`))).toBeGreaterThan(10);
});

test('generated histories end as they do with kubectl', async () => {
  const histories = fc.sample(generatedHistories(`${custom.group}/v1`), { seed: 7, numRuns: 40 });
  // With its built-in copy of the same rules, kubectl does not parse OpenAPI again for each object.
  expect(await compare(histories, { theirFlags: ['--openapi-patch=false'] })).toBe(40);
});

test('a move from client-side to server-side apply ends as it does with kubectl', async () => {
  const rounds = [{ a: '1', b: '2', c: '3' }, { a: '4', b: '2' }, { a: '5' }].map((data) => ({
    apply: { data },
    meddle: { data: { foreign: 'x' } },
  }));
  const history = { apiVersion: 'v1', kind: 'ConfigMap', rounds };
  expect(await compare([history], { serverSideFrom: 1 })).toBe(1);
});
