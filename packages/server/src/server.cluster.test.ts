import { once } from 'node:events';
import { request } from 'node:http';
import { loadAccess } from '@belay/kube';
import { afterAll, expect, inject, test } from 'vitest';
import { createServer, listen, oneUser } from './index.ts';

const authenticator = oneUser(await loadAccess({ kubeconfig: inject('kubeconfig') }));
const validation = {
  validators: { resource: async () => [], helm: async () => [] },
  templatesIn: () => async () => undefined,
};
const server = await createServer({ version: '1.2.3', settings: () => ({}), authenticator, validation });
const url = await listen(server, { host: '127.0.0.1', port: 0 }, '');
afterAll(() => server.close());

const headers = { authorization: `Bearer ${authenticator.secret}` };
const lint = (body: string) =>
  fetch(`${url}/api/v1/workflows/default/lint`, { method: 'POST', headers, body });

test('a request without a token is rejected before its body has arrived', async () => {
  const unfinished = request(`${url}/api/v1/workflows/default`, { method: 'POST' });
  unfinished.write('{');
  const [response] = await once(unfinished, 'response');
  unfinished.destroy();
  expect(response.statusCode).toBe(401);
});

test('a 64-bit integer and a null in a workflow pass through', async () => {
  const items = '"withItems":[9007199254740993,{"a":null}]';
  const templates = `[{"name":"main","steps":[[{"name":"a","template":"pause",${items}}]]},{"name":"pause","suspend":{}}]`;
  const workflow = `{"metadata":{"name":"it"},"spec":{"entrypoint":"main","templates":${templates}}}`;
  expect(await (await lint(`{"workflow":${workflow}}`)).text()).toContain(items);
});

test.for([
  ['', 'workflow: must be an object'],
  ['null', 'the body: must be a map, not null'],
  ['{', 'the body is not JSON'],
  ['{"workflow":{},"Workflow":{}}', 'workflow is given twice'],
] as const)("the body '%s' is rejected as Argo's clients expect", async ([body, message]) => {
  const response = await lint(body);
  expect([response.status, await response.json()]).toEqual([
    400,
    { code: 3, message: expect.stringContaining(message) },
  ]);
});

test('a field is read whatever its case, at any depth', async () => {
  const body = JSON.stringify({
    ResourceKind: 'cwf',
    resourcename: 'it',
    submitOptions: { Parameters: 'a=b' },
  });
  const response = await fetch(`${url}/api/v1/workflows/default/submit`, { method: 'POST', headers, body });
  expect(await response.json()).toMatchObject({
    message: expect.stringMatching(/^submitOptions.parameters: must be a list[^;]*$/),
  });
});

test('JSON inside a field is named when it is broken', async () => {
  const body = JSON.stringify({ nodeFieldSelector: 'id=it', outputParameters: '{' });
  const response = await fetch(`${url}/api/v1/workflows/default/it/set`, { method: 'PUT', headers, body });
  expect(await response.text()).toContain('outputParameters is not JSON');
});

test("the OpenAPI document has each route's parameters and its kind of response", async () => {
  const { info, paths } = JSON.parse(await (await fetch(`${url}/openapi.json`)).text());
  const { parameters, responses } = paths['/belay/v1/workflows/{namespace}/{name}/waits'].get;
  expect(info.version).toBe('1.2.3');
  expect(parameters).toMatchObject([
    { name: 'nodes', in: 'query', required: true },
    { name: 'namespace', in: 'path' },
    { name: 'name', in: 'path' },
  ]);
  expect(Object.keys(responses[200].content)).toEqual(['text/event-stream']);
  expect(JSON.stringify(responses)).not.toContain('additionalProperties');
});
