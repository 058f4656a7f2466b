import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runHttpStep } from './step.ts';

test('a timeoutSeconds of more than five minutes is honoured', async () => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  onTestFinished(() => server.close().closeAllConnections());
  const http = { url: `http://127.0.0.1:${Object(server.address()).port}`, headers: [], timeoutSeconds: 900 };
  const result = runHttpStep(http, { workflow: {}, signal: new AbortController().signal }).catch(String);
  const [, response] = await once(server, 'request');
  vi.advanceTimersByTime(600_000);
  response.end('done');
  expect(await result).toEqual({ phase: 'Succeeded', result: 'done' });
});
