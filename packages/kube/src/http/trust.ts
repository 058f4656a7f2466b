import { createSecureContext, type ConnectionOptions, type SecureContext } from 'node:tls';
import type { Credential, Endpoint } from '../auth/access.ts';

/** The TLS options that say whom to trust, for a connection that presents this client certificate or none. */
export type Trust = (client?: Pick<Credential, 'cert' | 'key'>) => TrustOptions;

export type TrustOptions = Pick<
  ConnectionOptions,
  'ca' | 'cert' | 'key' | 'secureContext' | 'allowPartialTrustChain' | 'rejectUnauthorized'
>;

/** The kubeconfig's authority if it has one, and otherwise the system's store, which is read only then. */
export async function trustFor(endpoint: Endpoint): Promise<Trust> {
  const { server, proxy, insecure, store = {} } = endpoint;
  // Go trusts whatever it is given, so an authority need not be a root.
  const allowPartialTrustChain = true;
  const usesTls = [server, proxy].some((address) => address?.startsWith('https:'));
  if (endpoint.ca !== undefined || insecure || !usesTls) {
    return ({ cert, key } = {}) => ({
      ca: endpoint.ca,
      cert,
      key,
      allowPartialTrustChain,
      rejectUnauthorized: !insecure,
    });
  }
  const { systemAuthorities } = await import('./system-store.ts');
  const authorities = await systemAuthorities(store);
  // Parsing a whole store takes tens of milliseconds, so connections share the result.
  let last: { cert: string | undefined; key: string | undefined; secureContext: SecureContext } | undefined;
  return ({ cert, key } = {}) => {
    if (last === undefined || last.cert !== cert || last.key !== key) {
      const secureContext = createSecureContext({ ca: authorities, cert, key, allowPartialTrustChain });
      last = { cert, key, secureContext };
    }
    // The pool tells identities apart by `cert` and `key`, so they go along.
    return { ...last, rejectUnauthorized: true };
  };
}
