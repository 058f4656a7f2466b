// The library's errors hold whole responses, with their tokens, so only their own words are passed on.
import { BelayError, excerpt, messageOf } from '@belay/core';
import * as oidc from 'openid-client';
import { HttpError } from '../../http/errors.ts';

const checkProvider = 'Check that the provider is up, and that the controller can reach it.';

/** The error to report for what a request to the provider has thrown. */
export function providerError(issuer: string, thrown: unknown): Error {
  if (thrown instanceof oidc.AuthorizationResponseError) {
    const why = excerpt(thrown.error_description ?? thrown.error, 200);
    return new HttpError(403, `The identity provider did not sign you in: ${why}.`);
  }
  const cause = thrown instanceof Error ? thrown.cause : undefined;
  const own = [thrown, cause].find((each) => each instanceof BelayError);
  if (own?.code === 'RequestFailed') {
    const remedy = /certificate/.test(own.reason)
      ? "Give the authority of the provider's certificate in sso.rootCA."
      : checkProvider;
    return new BelayError(own.code, own.reason, { object: own.object, remedy });
  }
  if (own) return own;
  const reason = [messageOf(thrown), detailOf(thrown, cause)].filter(Boolean).join(': ');
  return new BelayError('RequestFailed', reason, { object: issuer, remedy: remedyFor(reason) });
}

function detailOf(thrown: unknown, cause: unknown): string | undefined {
  if (thrown instanceof oidc.ResponseBodyError) return excerpt(thrown.error);
  if (thrown instanceof oidc.WWWAuthenticateChallengeError)
    return excerpt(thrown.cause[0]?.parameters.error ?? '');
  if (cause instanceof Response) return `status ${cause.status}`;
  return cause instanceof Error ? cause.message : undefined;
}

function remedyFor(reason: string): string {
  if (/status 5\d\d|timed out/.test(reason)) return checkProvider;
  if (reason.includes('"iss"'))
    return "Set sso.issuerAlias to the issuer that the provider's tokens name, or remove it.";
  return "Compare the setting sso and its Secrets with the client's registration.";
}
