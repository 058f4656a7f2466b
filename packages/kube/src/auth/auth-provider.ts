import type { RequestOptions } from 'node:https';
import { BelayError } from '@belay/core';
import { KubeConfig } from '@kubernetes/client-node';
import type { AuthProvider } from './kubeconfig-file.ts';

/** The Authorization header of a kubeconfig `auth-provider`. The library is large: load this on demand. */
export async function authorizationFrom({ name, config: settings = {} }: AuthProvider): Promise<string> {
  // A refresh token may be good for one use, and spending it here would sign kubectl out.
  const { 'refresh-token': _kept, ...config } = settings;
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromClusterAndUser(
    { name: 'unused', server: 'https://unused.invalid', skipTLSVerify: false },
    { name: 'user', authProvider: { name, config } },
  );
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  try {
    await kubeconfig.applyToHTTPSOptions(options);
  } catch (cause) {
    throw new BelayError('CredentialsFailed', `the auth provider '${name}' failed`, {
      remedy: 'Check that kubectl works with this user.',
      cause,
    });
  }
  if (headers.Authorization !== undefined) return headers.Authorization;
  throw new BelayError('CredentialsFailed', `the auth provider '${name}' has no valid token`, {
    remedy: 'Run any kubectl command to renew it, or move this user to an exec plugin.',
  });
}
