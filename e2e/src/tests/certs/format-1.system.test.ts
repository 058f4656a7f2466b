// format-1/ holds what version 0.1.0 stored for a replacement whose issue hook failed. Its keys are for this test alone.
import { readFileSync } from 'node:fs';
import { test } from 'vitest';
import { certSite } from './site.fixture.ts';

const sample = (name: string) => readFileSync(new URL(`format-1/${name}.json`, import.meta.url), 'utf8');

test('a rotation that version 0.1.0 began is resumed with its keys, and its ledger is kept to', async (context) => {
  const { expect } = context;
  const site = await certSite(context, 3);
  const [values, journal] = [JSON.parse(sample('values')), JSON.parse(sample('rotation'))];
  const { authority, leaves } = journal;
  const bundle = authority.old + authority.next.certificate;
  const signers = [{ component: 'app', certValue: 'signer.crt', keyValue: 'signer.key' }];
  await site.install({ ...values, ca: bundle }, { authority: { signers }, hooks: { issue: ['false'] } });
  await site.kubectl('create -f -', sample('ledger'));
  site.write('values.json', sample('values'));
  await site.succeed('upgrade --plan plan.yaml');
  expect((await site.live()).ca).toBe(bundle);

  const cluster = await site.kubectl('get namespace kube-system -o jsonpath={.metadata.uid}');
  const stored = sample('rotation')
    .replace(journal.cluster, cluster)
    .replace(/certs-\w+(?=\/)/g, site.namespace);
  site.write('.belay/plan.yaml.rotation.json', stored);
  site.write('pki/ca.crt', authority.next.certificate + authority.old);
  site.write('pki/ca.key', authority.next.key);
  const rotate = 'certs rotate --plan plan.yaml --ca ca --yes';
  // It saves the journal before the hook fails again, so this shows that no field is lost.
  expect(await site.belay(rotate)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('issue hook'),
  });
  expect(JSON.parse(site.read('.belay/plan.yaml.rotation.json'))).toEqual(JSON.parse(stored));

  site.plan({ authority: { signers } });
  await site.succeed(rotate);
  await site.succeed(`${rotate} --finish`);
  await site.succeed('upgrade --plan plan.yaml');
  expect(await site.live()).toMatchObject({
    ca: authority.next.certificate,
    crt: leaves[0].certificate,
    key: leaves[0].key,
    signerKey: authority.next.key,
  });
});
