import { cookiesIn } from '../http/cookies.ts';
import type { RequestHead } from '../http/origin.ts';
import { bearerTokenIn } from './authenticator.ts';
import { ownCookies } from './sso/cookies.ts';
import type { SsoSettings } from './sso/settings.ts';

export type Credential =
  | { readonly kind: 'header' | 'token cookie'; readonly authorization: string | undefined }
  | {
      readonly kind: 'session';
      readonly authorization?: undefined;
      readonly cookie: string | undefined;
      readonly sso: SsoSettings;
    };

/** What a request presents: its Authorization header, or else a session's cookie, or else Argo's cookie with a token. */
export function credentialOf(
  { headers }: Pick<RequestHead, 'headers'>,
  sso: SsoSettings | undefined,
): Credential {
  const { authorization } = headers;
  if (authorization !== undefined) return { kind: 'header', authorization };
  const cookie = sso && ownCookies(sso).session.valueIn(headers);
  // A sibling subdomain can set Argo's cookie, so in a browser that must not stand in for a session that has ended.
  if (sso && (cookie !== undefined || 'sec-fetch-site' in headers)) return { kind: 'session', cookie, sso };
  const withToken = cookiesIn(headers).find(
    // With the prefix v2: it is a session of Argo Server's, and no Kubernetes token.
    ({ name, value }) => name === 'authorization' && bearerTokenIn(value)?.startsWith('v2:') === false,
  );
  return { kind: withToken ? 'token cookie' : 'header', authorization: withToken?.value };
}
