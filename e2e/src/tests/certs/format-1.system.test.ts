// format-1/ holds what version 0.1.0 stored for a replacement whose issue hook failed. Its keys are for this test alone.
import { readFileSync } from 'node:fs';
import { test } from 'vitest';
import { certWorkspace } from './workspace.fixture.ts';

const sample = (name: string) => readFileSync(new URL(`format-1/${name}.json`, import.meta.url), 'utf8');

test('a rotation that version 0.1.0 began is resumed with its keys, and its ledger is kept to', async (context) => {
  const { expect } = context;
  const workspace = await certWorkspace(context, 3);
  const [values, journal] = [JSON.parse(sample('values')), JSON.parse(sample('rotation'))];
  const { authority, leaves } = journal;
  const bundle = authority.old + authority.next.certificate;
  const signers = [{ component: 'app', certValue: 'signer.crt', keyValue: 'signer.key' }];
  await workspace.install({ ...values, ca: bundle }, { authority: { signers }, hooks: { issue: ['false'] } });
  await workspace.kubectl('create -f -', sample('ledger'));
  workspace.write('values.json', sample('values'));
  await workspace.succeed('upgrade --plan plan.yaml');
  expect((await workspace.live()).ca).toBe(bundle);

  const cluster = await workspace.kubectl('get namespace kube-system -o jsonpath={.metadata.uid}');
  const stored = sample('rotation')
    .replace(journal.cluster, cluster)
    .replace(/certs-\w+(?=\/)/g, workspace.namespace);
  workspace.write('.belay/plan.yaml.rotation.json', stored);
  workspace.write('pki/ca.crt', authority.next.certificate + authority.old);
  workspace.write('pki/ca.key', authority.next.key);
  const rotate = 'certs rotate --plan plan.yaml --ca ca --yes';
  // It saves the journal before the hook fails again, so this shows that no field is lost.
  expect(await workspace.belay(rotate)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('issue hook'),
  });
  expect(JSON.parse(workspace.read('.belay/plan.yaml.rotation.json'))).toEqual(JSON.parse(stored));

  workspace.plan({ authority: { signers } });
  await workspace.succeed(rotate);
  await workspace.succeed(`${rotate} --finish`);
  await workspace.succeed('upgrade --plan plan.yaml');
  expect(await workspace.live()).toMatchObject({
    ca: authority.next.certificate,
    crt: leaves[0].certificate,
    key: leaves[0].key,
    signerKey: authority.next.key,
  });
});
