// The OpenID Connect provider. This module is loaded at the first sign-in.
import { BelayError, excerpt, messageOf, textAt, tryParseJson, type Json } from '@belay/core';
import { bytesOf, describeUrl, exchange } from '@belay/kube/web';
import * as oidc from 'openid-client';
import { HttpError } from '../../http/errors.ts';
import type { Attempt } from './attempt.ts';
import { personOf, type Person } from './person.ts';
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
  async identify(callback: URL, attempt: Attempt): Promise<Person> {
    const tokens = await explained(this.#sso, this.#redeem(callback, attempt));
    const claims = tryParseJson(JSON.stringify(tokens.claims() ?? {})) ?? {};
    const userInfo = await explained(this.#sso, this.#userInfo(tokens.access_token, textAt(claims, 'sub')));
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
function fetchFor({ rootCA = '', insecureSkipVerify }: SsoSettings): oidc.CustomFetch {
  return (url, { method, headers, body, signal = AbortSignal.timeout(timeoutSeconds * 1000) }) =>
    exchange(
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
}

/** The library's errors hold whole responses, with their tokens, so only their own words are passed on. */
async function explained<T>({ issuer }: SsoSettings, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof oidc.AuthorizationResponseError) {
      const why = excerpt(error.error_description ?? error.error, 200);
      throw new HttpError(403, `The identity provider did not sign you in: ${why}.`);
    }
    const cause = error instanceof Error ? error.cause : undefined;
    const own = [error, cause].find((each) => each instanceof BelayError);
    if (own) throw own;
    const detail =
      error instanceof oidc.ResponseBodyError
        ? excerpt(error.error)
        : error instanceof oidc.WWWAuthenticateChallengeError
          ? excerpt(error.cause[0]?.parameters.error ?? '')
          : cause instanceof Response
            ? `status ${cause.status}`
            : cause instanceof Error && cause.message;
    throw new BelayError('RequestFailed', [messageOf(error), detail].filter(Boolean).join(': '), {
      object: issuer,
      remedy: "Compare the setting sso and its Secrets with the client's registration.",
    });
  }
}
