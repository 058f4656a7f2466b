import { messageOf } from '@belay/core';
import type { Access } from '@belay/kube';
import type { Logger } from 'pino';

const interval = 5000;

/** The same access, with the authority that `load` finds now. A kubelet replaces `ca.crt` when the cluster's rotates. */
export function followAuthority(access: Access, load: () => Promise<Access>, log: Logger): Access {
  let { ca } = access.endpoint;
  if (ca === undefined) return access;
  let lastProblem: string | undefined;
  const reload = async (): Promise<void> => {
    const { endpoint } = await load();
    lastProblem = undefined;
    if (endpoint.server !== access.endpoint.server || !endpoint.ca || endpoint.ca === ca) return;
    ca = endpoint.ca;
    log.info({}, "trusting the cluster's changed authority");
  };
  const onError = (error: unknown): void => {
    if (messageOf(error) !== lastProblem) log.warn({}, `keeping the old authority: ${messageOf(error)}`);
    lastProblem = messageOf(error);
  };
  setInterval(() => void reload().catch(onError), interval).unref();
  return {
    ...access,
    endpoint: {
      ...access.endpoint,
      get ca(): string | undefined {
        return ca;
      },
    },
  };
}
