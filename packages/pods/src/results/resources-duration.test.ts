import { expect, test } from 'vitest';
import { resourcesDurationOf } from './resources-duration.ts';

const at = (seconds: number) => new Date(1e12 + seconds * 1000).toISOString();
const main = {
  name: 'main',
  resources: { requests: { cpu: '500m' }, limits: { cpu: '2', memory: '1000Mi', 'example.com/gpu': '1' } },
};
const pod = (...containerStatuses) => ({
  metadata: {},
  spec: { containers: [main, { name: 'side' }] },
  status: { containerStatuses },
});

test('requests go before limits, and a sidecar counts until now', () => {
  const ran = pod(
    { name: 'main', state: { terminated: { startedAt: at(0), finishedAt: at(60) } } },
    { name: 'side', state: { running: { startedAt: at(40) } } },
  );
  expect(resourcesDurationOf(ran, Date.parse(at(60)))).toEqual({
    cpu: 30 + 2,
    memory: 600 + 20,
    'example.com/gpu': 60,
  });
});

test('a container that could not be started has used nothing', () => {
  const failed = pod({
    name: 'main',
    state: { terminated: { startedAt: '1970-01-01T00:00:00Z', finishedAt: at(1) } },
  });
  expect(resourcesDurationOf(failed, Date.parse(at(9)))).toEqual({ cpu: 0, memory: 0, 'example.com/gpu': 0 });
});
