import { startApiProxy, type ApiProxy } from '../../harness/api-proxy.ts';

/** A request that would change the cluster. */
export interface Write {
  readonly method: string;
  readonly path: string;
  readonly byHelm: boolean;
  readonly body: Buffer;
}

/** A proxy to the API server that records every write, and can stop one before it arrives. */
export interface WriteRecorder extends ApiProxy {
  /** The writes that were passed on, oldest first. */
  readonly writes: Write[];
  /** A write for which this is true is not passed on, and gets no answer. */
  withholds: (write: Write) => boolean;
}

export async function startWriteRecorder(kubeconfig: string): Promise<WriteRecorder> {
  const proxy = await startApiProxy(kubeconfig, {
    keepAlive: true,
    beforeRequest({ method = 'GET', url = '/', headers }, { body }) {
      const { pathname: path, searchParams } = new URL(url, proxy.server);
      if (method === 'GET' || searchParams.has('dryRun') || path.endsWith('reviews')) return undefined;
      const write = { method, path, body, byHelm: /^helm/i.test(headers['user-agent'] ?? '') };
      if (recorder.withholds(write)) return 'intercept';
      recorder.writes.push(write);
      return undefined;
    },
  });
  const recorder: WriteRecorder = { ...proxy, writes: [], withholds: () => false };
  return recorder;
}
