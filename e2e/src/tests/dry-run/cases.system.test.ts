// The API server's audit log is the witness: of what a dry run writes, and of what the real run then makes.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { changesBetween } from '@belay/helm-recovery';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { belay } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';

const cases = join(root, 'e2e/cases');
const folder = mkdtempSync(join(tmpdir(), 'belay-audit-'));
const log = join(folder, 'audit.log');
let sandbox: Sandbox;

beforeAll(async () => {
  const rules = [
    { level: 'RequestResponse', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ];
  const policy = join(folder, 'policy.json');
  writeFileSync(
    policy,
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }),
  );
  sandbox = await startSandbox({
    apiServerFlags: [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`],
  });
});
afterAll(async () => {
  await sandbox.stop();
  rmSync(folder, { recursive: true });
});

/** Belay's writes while `work` runs. */
async function writesDuring<T>(work: () => Promise<T>) {
  const start = readFileSync(log).length;
  const result = await work();
  const events = readFileSync(log)
    .subarray(start)
    .toString()
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  return { result, writes: events.filter(({ userAgent }) => /belay/i.test(userAgent)) };
}

const pattern = (text: string) =>
  new RegExp(`^${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('\\(unknown\\)', '.+')}$`);

test.for(readdirSync(cases))('%s', async (file) => {
  const run = (...flags: string[]) =>
    belay(['run', join(cases, file), '-o', 'json', ...flags], { kubeconfig: sandbox.kubeconfig });
  const dry = await writesDuring(() => run('--dry-run'));
  expect(dry.writes.map(({ requestURI }) => requestURI).filter((uri) => !uri.includes('dryRun=All'))).toEqual(
    [],
  );
  const { steps, outputs } = dry.result.json();
  const known = steps.flatMap(({ changes }: { changes: { known: boolean }[] }) =>
    changes.filter((change) => change.known),
  );
  expect(known).not.toEqual([]);

  const real = await writesDuring(run);
  const assumesWait = dry.result.stdout.includes('is assumed to succeed');
  expect(dry.result.status, dry.result.stdout).toBe(assumesWait ? 0 : real.result.status);
  const made = real.writes
    .filter(({ responseStatus }) => responseStatus.code < 300)
    .map(async ({ verb, objectRef, responseObject }) => ({
      action: { create: 'add', delete: 'remove' }[String(verb)] ?? 'change',
      name: objectRef.name ?? responseObject.metadata.name,
      lines: ((await changesBetween([], [responseObject], ''))[0]?.diff ?? []).map((line) =>
        line.replace(/^\+[- ]*/, ''),
      ),
    }));
  const all = await Promise.all(made);
  for (const { object, action, diff } of known) {
    const added = diff
      .filter((line: string) => line.startsWith('+'))
      .map((line: string) => expect.stringMatching(pattern(line.replace(/^\+[- ]*/, ''))));
    const name = expect.stringMatching(pattern(object.replace(/^\w+ (.*\/)?/, '')));
    expect(all, object).toContainEqual({ action, name, lines: expect.arrayContaining(added) });
  }
  const values = real.result.json().status.outputs?.parameters ?? [];
  for (const { name, value } of values)
    expect(value).toMatch(
      pattern(
        outputs
          .find((output: { name: string }) => output.name === name)
          .value.replace(/^\(unknown\)$/, () => value),
      ),
    );
});
