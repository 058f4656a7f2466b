// Turns whatever a request presents into its caller.
import { textAt, tryParseJson } from '@belay/core';
import type { FastifyRequest } from 'fastify';
import { termsOf } from '../archive/field-selector.ts';
import { checkSameOrigin, queryOf } from '../http/origin.ts';
import {
  readSettings,
  type Authenticated,
  type PathParams,
  type ServerSettings,
} from '../http/request-context.ts';
import type { Authenticator } from './authenticator.ts';
import { credentialOf } from './credentials.ts';
import type { SsoSettings } from './sso/settings.ts';
import type { SessionRequest, SingleSignOn } from './sso/single-sign-on.ts';

export interface AuthOptions {
  /** Called at each request. Undefined until the settings have been read. */
  readonly settings: () => ServerSettings | undefined;
  readonly authenticator: Authenticator;
  /** It is used while the settings have `sso`. */
  readonly singleSignOn?: SingleSignOn | undefined;
}

type Request = FastifyRequest<{ Params: PathParams }>;

/** Throws unless the request may go on, so that no body is read for a stranger. */
export async function checkCredential(options: AuthOptions, request: Request): Promise<void> {
  // A GET has no body, and is authenticated straight after this.
  if (request.method !== 'GET') await authenticate(options, request, { isFinal: false });
}

export async function authenticate(
  { settings, authenticator, singleSignOn }: AuthOptions,
  request: Request,
  { isFinal = true } = {},
): Promise<Authenticated> {
  const { raw, method, headers } = request;
  // While the server starts, a session must not be taken for one that has ended.
  const sso = singleSignOn && (headers.cookie ? readSettings(settings) : settings())?.sso;
  const credential = credentialOf(raw, sso);
  if (credential.kind !== 'header') checkSameOrigin(raw, ownOriginOf(sso));
  if (credential.kind !== 'session' || singleSignOn === undefined)
    return { caller: authenticator.authenticate(credential.authorization) };

  const asked = { ...credential, namespace: namespaceOf(request) };
  const grant = await singleSignOn.authorize(asked);
  const caller = singleSignOn.callerOf(grant);
  if (method !== 'GET') {
    if (isFinal) singleSignOn.logChange(grant, `${method} ${request.url.replace(/\?.*/s, '')}`);
    return { caller };
  }
  const current = (): SessionRequest | undefined => {
    const now = settings()?.sso;
    return now && { ...asked, sso: now };
  };
  return { caller, untilRevoked: (signal) => singleSignOn.untilRevoked(grant, current, signal) };
}

/** Undefined for a request that is counted by its address. */
export function rateLimitKeyOf(options: AuthOptions, request: FastifyRequest): string | undefined {
  const credential = credentialOf(request, options.settings()?.sso);
  return credential.kind === 'session'
    ? options.singleSignOn?.rateLimitKey(credential.cookie)
    : options.authenticator.rateLimitKey(credential.authorization);
}

export function ownOriginOf(sso: SsoSettings | undefined): string | undefined {
  return sso?.redirectUrl ? new URL(sso.redirectUrl).origin : undefined;
}

/** The archive's routes have no namespace in their paths. They take one in the body, the query or its field selector. */
function namespaceOf({ params, routeOptions, url, body }: Request): string | undefined {
  if (!/^\/(api\/v1\/archived-workflows|(input-)?artifacts-by-uid)/.test(routeOptions.url ?? ''))
    return params.namespace;
  const query = queryOf({ url });
  const inBody = typeof body === 'string' ? textAt(tryParseJson(body), 'namespace') : undefined;
  const selected = termsOf(query.get('listOptions.fieldSelector') ?? '').find(
    ({ field, sign, value }) => field === 'metadata.namespace' && sign.startsWith('=') && value !== '',
  );
  return inBody || query.get('namespace') || selected?.value;
}
