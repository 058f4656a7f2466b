import { createSecureContext, type ConnectionOptions } from 'node:tls';
import type { Credential, Endpoint } from '../auth/access.ts';

/** The TLS options that say whom to trust, for a connection that presents this client certificate or none. */
export type Trust = (client?: Pick<Credential, 'cert' | 'key'>) => TrustOptions;

export type TrustOptions = Pick<
  ConnectionOptions,
  'secureContext' | 'sessionIdContext' | 'rejectUnauthorized'
>;

/** The kubeconfig's authority if it has one, and otherwise the system's store, which is read only then. */
export async function trustFor(endpoint: Endpoint): Promise<Trust> {
  const { server, proxy, insecure, store = {} } = endpoint;
  if (![server, proxy].some((address) => address?.startsWith('https:'))) return () => ({});
  const usesStore = endpoint.ca === undefined && !insecure;
  const system = usesStore ? await (await import('./system-store.ts')).systemAuthorities(store) : undefined;
  // Parsing certificates takes milliseconds, so connections share the result.
  let last: { readonly from: readonly unknown[]; readonly options: TrustOptions } | undefined;
  let made = 0;
  return ({ cert, key } = {}) => {
    const ca = endpoint.ca ?? system;
    const from = [ca, cert, key];
    if (last?.from.every((part, index) => part === from[index])) return last.options;
    // Go trusts whatever it is given, so an authority need not be a root.
    const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    // A pool ignores the context, and tells identities apart by this id. `cert` and `key` would cost it more to compare.
    last = { from, options: { secureContext, sessionIdContext: `${++made}`, rejectUnauthorized: !insecure } };
    return last.options;
  };
}
