// The entry point of the worker thread. Anything thrown here ends the thread, and the client replaces it.
import { parentPort } from 'node:worker_threads';
import type { Reply, Request, Task, Tasks } from './worker-protocol.ts';

/** Loads what a request needs, and returns the work itself. */
async function prepare(request: Request): Promise<() => Tasks[Task]['output']> {
  if (request.task === 'checkCel' || request.task === 'runCel') {
    const { checkCel, runCel } = await import('./cel/cel-engine.ts');
    return () => (request.task === 'checkCel' ? checkCel(request.expression) : runCel(request));
  }
  const { checkJq, runJq } = await import('./jq/jq-engine.ts');
  return () => (request.task === 'checkJq' ? checkJq(request.filter) : runJq(request.filter, request.object));
}

function reply(message: Reply): void {
  parentPort?.postMessage(message);
}

parentPort?.on('message', (request: Request) => {
  void prepare(request).then((work) => {
    reply({ kind: 'started' });
    reply({ kind: 'done', output: work() });
  });
});
