// The OpenID Connect provider. This module is loaded at the first sign-in.
import { BelayError, excerpt, textAt, tryParseJson, type Json } from '@belay/core';
import { bytesOf, describeUrl, exchange } from '@belay/kube/web';
import * as oidc from 'openid-client';
import type { Attempt } from './attempt.ts';
import { groupsWarning, personOf, type Person } from './person.ts';
import { providerError } from './provider-errors.ts';
import type { OAuthClient, SsoSettings } from './settings.ts';

const timeoutSeconds = 10;

export class Provider {
  readonly #sso: SsoSettings;
  readonly #client: OAuthClient;
  readonly #metadata: oidc.ServerMetadata;

  private constructor(sso: SsoSettings, client: OAuthClient, metadata: oidc.ServerMetadata) {
    this.#sso = sso;
    this.#client = client;
    this.#metadata = metadata;
  }

  static async discover(sso: SsoSettings, client: OAuthClient): Promise<Provider> {
    const url = new URL(`${withoutSlash(sso.issuer)}/.well-known/openid-configuration`);
    const options = {
      [oidc.customFetch]: fetchFor(sso),
      timeout: timeoutSeconds,
      execute: extensionsFor(sso),
    };
    const found = await explained(sso, oidc.discovery(url, client.id, undefined, undefined, options));
    const metadata: oidc.ServerMetadata = found.serverMetadata();
    if (sso.issuerAlias) return new Provider(sso, client, { ...metadata, issuer: sso.issuerAlias });
    if (withoutSlash(metadata.issuer) === withoutSlash(sso.issuer))
      return new Provider(sso, client, metadata);
    throw new BelayError('UnexpectedReply', `it calls itself ${excerpt(metadata.issuer, 200)}`, {
      object: sso.issuer,
      remedy: 'Correct sso.issuer, or give that name in sso.issuerAlias.',
    });
  }

  async authorizationUrl({ state, nonce, codeVerifier }: Attempt, redirectUrl: string): Promise<string> {
    const url = oidc.buildAuthorizationUrl(this.#configuration(), {
      redirect_uri: redirectUrl,
      scope: [...new Set(['openid', ...(this.#sso.scopes ?? [])])].join(' '),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(codeVerifier),
      code_challenge_method: 'S256',
    });
    return url.href;
  }

  /** Redeems the code in the address that the provider sent the browser back to, and verifies the ID token. */
  async identify(callback: URL, attempt: Attempt, warn: (problem: string) => void): Promise<Person> {
    const tokens = await explained(this.#sso, this.#redeem(callback, attempt));
    const claims = tryParseJson(JSON.stringify(tokens.claims() ?? {})) ?? {};
    const userInfo = await explained(this.#sso, this.#userInfo(tokens.access_token, textAt(claims, 'sub')));
    const warning = groupsWarning(claims, userInfo, this.#sso);
    if (warning) warn(warning);
    return personOf(claims, userInfo, this.#sso);
  }

  /** Argo has no setting for how the client's secret is sent. It tries a header and then the body, and so does this. */
  async #redeem(callback: URL, attempt: Attempt): ReturnType<typeof oidc.authorizationCodeGrant> {
    const redeemWith = (
      method: typeof oidc.ClientSecretPost,
    ): ReturnType<typeof oidc.authorizationCodeGrant> =>
      oidc.authorizationCodeGrant(this.#configuration(method(this.#client.secret)), callback, {
        expectedState: attempt.state,
        expectedNonce: attempt.nonce,
        pkceCodeVerifier: attempt.codeVerifier,
      });
    if (this.#metadata.token_endpoint_auth_methods_supported?.includes('client_secret_basic') === false)
      return redeemWith(oidc.ClientSecretPost);
    try {
      return await redeemWith(oidc.ClientSecretBasic);
    } catch (error) {
      if (!(error instanceof oidc.ResponseBodyError || error instanceof oidc.WWWAuthenticateChallengeError))
        throw error;
      return redeemWith(oidc.ClientSecretPost);
    }
  }

  async #userInfo(accessToken: string, subject: string | undefined): Promise<Json | undefined> {
    const { issuer, userInfoPath } = this.#sso;
    if (!userInfoPath) return undefined;
    const url = new URL(`${withoutSlash(issuer)}/${userInfoPath.replace(/^\//, '')}`);
    const response = await oidc.fetchProtectedResource(this.#configuration(), accessToken, url, 'GET');
    const answer = tryParseJson(await response.text());
    if (response.ok && answer && (textAt(answer, 'sub') ?? subject) === subject) return answer;
    throw new BelayError(
      'UnexpectedReply',
      `its answer, with the status ${response.status}, is not this user's info`,
      {
        object: describeUrl(url.href),
        remedy: 'Check sso.userInfoPath.',
      },
    );
  }

  #configuration(authentication?: oidc.ClientAuth): oidc.Configuration {
    const configuration = new oidc.Configuration(this.#metadata, this.#client.id, undefined, authentication);
    configuration[oidc.customFetch] = fetchFor(this.#sso);
    configuration.timeout = timeoutSeconds;
    for (const extend of extensionsFor(this.#sso)) extend(configuration);
    return configuration;
  }
}

function withoutSlash(url: string): string {
  return url.replace(/\/$/, '');
}

/** The ID token's signature is always verified. Whether an issuer may be plain HTTP is checked with the setting. */
function extensionsFor({ issuer }: SsoSettings): ((configuration: oidc.Configuration) => void)[] {
  return [
    oidc.enableNonRepudiationChecks,
    ...(issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : []),
  ];
}

/** Through the environment's proxy, trusting `rootCA` beside the system's authorities. */
function fetchFor({ rootCA = '', insecureSkipVerify, redirectUrl }: SsoSettings): oidc.CustomFetch {
  return (url, { method, headers, body, signal = AbortSignal.timeout(timeoutSeconds * 1000) }) => {
    // The library normalises this URL, and the provider compares it letter by letter.
    if (redirectUrl && body instanceof URLSearchParams) body.set('redirect_uri', redirectUrl);
    return exchange(
      {
        url,
        method,
        headers: Object.entries(headers),
        body: body instanceof URLSearchParams ? body.toString() : undefined,
        authorities: [rootCA],
        insecure: insecureSkipVerify,
        maxRedirects: 0,
        signal,
      },
      async (response) => {
        const bytes = await bytesOf(response.body);
        const fields = Object.entries(response.headers).map(([name, value]): [string, string] => [
          name,
          String(value),
        ]);
        return new Response(bytes.length > 0 ? bytes : null, { status: response.status, headers: fields });
      },
    );
  };
}

function explained<T>({ issuer }: SsoSettings, work: Promise<T>): Promise<T> {
  return work.catch((thrown: unknown) => Promise.reject(providerError(issuer, thrown)));
}
