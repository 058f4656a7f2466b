import { onTestFinished, type TestContext } from 'vitest';
import { startApiProxy, type ApiProxyOptions } from './api-proxy.ts';

/** A proxy to the API server that stops when the test ends. A concurrent test has to give its context. */
export async function proxyForTest(
  kubeconfig: string,
  options: ApiProxyOptions,
  context: Pick<TestContext, 'onTestFinished'> = { onTestFinished },
) {
  const proxy = await startApiProxy(kubeconfig, options);
  context.onTestFinished(() => proxy[Symbol.dispose]());
  return proxy;
}
