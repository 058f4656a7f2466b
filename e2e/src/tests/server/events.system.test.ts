import { createHmac } from 'node:crypto';
import { objectAt, parseYaml } from '@belay/core';
import { describe, test, type TestContext } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { argo } from '../../harness/namespace.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { example } from '../docs/page.fixture.ts';
import { servedNamespace } from './served.fixture.ts';

const page = 'docs/events.md';
const push = '{"ref": "refs/heads/main", "after": "4f2a9c1"}\n';

/** The manual's template and binding. */
async function boundNamespace(context: TestContext) {
  const ns = await servedNamespace(context);
  const apply = async (yaml: string) => {
    const items = parseYaml(yaml).map(({ value }) => Object(objectAt(value)));
    for (const { metadata } of items) metadata.labels = { [instanceLabel]: ns.instanceId };
    await ns.kubectl('apply -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  };
  await apply(example(page, 'kind: WorkflowEventBinding'));
  return { ...ns, apply };
}

describe.concurrent('an event', () => {
  test('submits a workflow for each binding that selects it, though another binding fails', async (context) => {
    const { expect } = context;
    const ns = await boundNamespace(context);
    const send = (body: string, as?: string) => ns.call('POST events/{ns}/push', { body, ...(as && { as }) });
    expect((await send('{"ref": "refs/heads/other"}')).status).toBe(200);
    expect((await send('{')).status).toBe(400);
    expect((await send(push, await ns.account(['list'], ['workfloweventbindings']))).body.message).toContain(
      'forbidden',
    );
    expect(await ns.names('Workflow')).toEqual([]);

    await ns.apply(
      '{apiVersion: argoproj.io/v1alpha1, kind: WorkflowEventBinding, metadata: {name: broken}, spec: {event: {selector: "payload +"}}}',
    );
    expect(await send(push)).toMatchObject({
      status: 500,
      body: { message: expect.stringContaining('broken: failed to evaluate') },
    });
    expect((await ns.ended('deploy-4f2a9c1')).status.phase).toBe('Succeeded');
    expect((await ns.find('ConfigMap', 'deployed')).data).toEqual({ commit: '4f2a9c1' });
    expect(
      (await ns.list('Event')).filter(({ involvedObject }) => involvedObject.name === 'broken'),
    ).toMatchObject([{ reason: 'WorkflowEventBindingError' }]);
    expect((await ns.call('workflow-event-bindings/{ns}')).body.items).toHaveLength(2);
  });

  test('from a webhook acts as the account that has its secret', async (context) => {
    const { expect } = context;
    const ns = await boundNamespace(context);
    const signed = (secret: string) => `sha256=${createHmac('sha256', secret).update(push).digest('hex')}`;
    const deliver = (headers: Record<string, string>, body = push) =>
      ns.call('POST events/{ns}/push', { as: '', body, headers });
    const github = { 'x-hub-signature-256': signed('a long random text') };
    expect((await deliver(github)).status).toBe(403);
    await ns.kubectl('apply -f -', example(page, 'kind: Secret'));
    const others = {
      bitbucketserver: { 'x-hub-signature': signed('own') },
      gitlab: { 'x-gitlab-token': 'own' },
      bitbucket: { 'x-hook-uuid': 'own' },
    };
    const entries = Object.keys(others).map((type) => [type, `{type: ${type}, secret: own}`]);
    await ns.patch('Secret', 'argo-workflows-webhook-clients', {
      stringData: { ...Object.fromEntries(entries), blank: 'type: gitlab', broken: '[' },
    });

    const refused = [
      await deliver({}),
      await deliver({ 'x-hub-signature-256': signed('own') }),
      await deliver({ 'x-gitlab-token': '' }),
      await deliver(github, push.replace('4f', '5f')),
      await ns.call('workflows/{ns}', { as: '', headers: github }),
    ];
    expect(refused.map(({ status }) => status)).toEqual([401, 403, 403, 403, 401]);
    expect(await ns.names('Workflow')).toEqual([]);

    for (const type of Object.keys(others)) await ns.account(['*'], ['*'], type);
    for (const [account, headers] of Object.entries({ github, ...others })) {
      await until(async () => (await deliver(headers)).status === 200);
      expect((await ns.find('Workflow', 'deploy-4f2a9c1')).metadata.labels[`${argo}/creator`]).toMatch(
        new RegExp(`-${account}$`),
      );
      await ns.remove('Workflow', 'deploy-4f2a9c1');
    }
    expect(ns.controller.log()).not.toContain('a long random text');
  });
});
