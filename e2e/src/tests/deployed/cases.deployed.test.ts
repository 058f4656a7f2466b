import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { objectAt, parseYaml } from '@belay/core';
import { beforeAll, describe, expect, test } from 'vitest';
import { root } from '../../harness/paths.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { kubectl, messagesOf, nodesOf, outputsOf, restrictedNamespace } from './namespace.fixture.ts';

const folder = join(root, 'e2e/cases');

describe.for([
  { where: 'in the controller', instance: undefined },
  { where: 'in executor pods', instance: 'pods' },
])('$where', ({ instance }) => {
  let ns: Awaited<ReturnType<typeof restrictedNamespace>>;
  beforeAll(async () => {
    ns = await restrictedNamespace('cases');
    const account = `--serviceaccount=${ns.namespace}:runner`;
    await kubectl(`create clusterrolebinding ${ns.namespace} --clusterrole=cluster-admin ${account}`);
  });

  test.concurrent.for(readdirSync(folder))('%s', async (file) => {
    const text = readFileSync(join(folder, file), 'utf8');
    const outputs = [...text.matchAll(/^# output (\S+): ?(.*)$/gm)].map(([, name, value]) => [name, value]);
    const manifest = objectAt(parseYaml(text)[0]?.value);
    const name = await ns.submit({
      ...manifest,
      metadata: { ...objectAt(manifest, 'metadata'), labels: { [instanceLabel]: instance } },
      spec: { ...objectAt(manifest, 'spec'), serviceAccountName: 'runner' },
    });

    const finished = await ns.ended(name);
    expect(finished.status.phase, messagesOf(finished)).toBe(/^# expect: (.*)$/m.exec(text)?.[1]);
    expect(outputsOf(finished)).toEqual(Object.fromEntries(outputs));
    expect(messagesOf(finished)).toMatch(new RegExp(/^# message: (.*)$/m.exec(text)?.[1] ?? ''));
    const steps = nodesOf(finished).filter(({ type }) => type === 'Pod');
    expect(await ns.podsOf(name)).toHaveLength(instance ? steps.length : 0);
  });
});
