// The routes that the dashboard signs in and out with. None of them needs a token.
import { messageOf, textAt } from '@belay/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { HttpError } from '../http/errors.ts';
import { parseBody } from '../http/json.ts';
import { checkSameOrigin, queryOf, requestedOrigin } from '../http/origin.ts';
import { readSettings } from '../http/request-context.ts';
import { ownOriginOf, type AuthOptions } from './request-auth.ts';
import { decodeAttempt, encodeAttempt, newAttempt } from './sso/attempt.ts';
import { ownCookies } from './sso/cookies.ts';
import type { SsoSettings } from './sso/settings.ts';
import type { SingleSignOn } from './sso/single-sign-on.ts';

const sessionUrl = '/belay/v1/session';
/** Long enough to reset a password or find a second factor. */
const attemptSeconds = 900;
/** More cookies than this could pass a proxy's limit on a header. */
const mostAttempts = 4;

interface Configured {
  readonly sso: SsoSettings;
  readonly signOn: SingleSignOn;
}

export function addSignInRoutes(server: FastifyInstance, options: AuthOptions): void {
  const { authenticator, singleSignOn: signOn } = options;
  const configured = (): Configured | undefined => {
    const { sso } = readSettings(options.settings);
    return sso && signOn && { sso, signOn };
  };
  const required = (): Configured => {
    const found = configured();
    if (found) return found;
    throw new HttpError(501, 'this server has no single sign-on', "Give the controller the setting 'sso'.");
  };
  server.get(sessionUrl, (request, reply) => {
    const sso = configured()?.sso;
    return {
      signIn: authenticator.redeemCode ? 'secret' : 'token',
      signOn: sso && signOnState(sso, request, reply),
    };
  });
  server.post(sessionUrl, { bodyLimit: 1024 }, ({ body }) => {
    if (authenticator.redeemCode === undefined)
      throw new HttpError(401, 'this server takes no codes', 'Sign in with a Kubernetes token.');
    return { token: authenticator.redeemCode(textAt(parseBody(body), 'code') ?? '') };
  });
  server.delete(sessionUrl, { bodyLimit: 1024 }, async (request, reply) => {
    const found = configured();
    if (found) await signOut(found, request, reply);
    return {};
  });
  // These are Argo's paths, so a client that is registered for Argo Server keeps working.
  server.get('/oauth2/redirect', (request, reply) => begin(required(), request, reply));
  server.get('/oauth2/callback', (request, reply) => finish(required(), request, reply));
}

/** What the sign-in page shows. A problem is given once. */
function signOnState(sso: SsoSettings, { headers }: FastifyRequest, reply: FastifyReply): object {
  const cookies = ownCookies(sso);
  const problem = cookies.problem.valueIn(headers);
  if (problem) reply.header('set-cookie', cookies.problem.remove());
  return {
    // An attempt has to begin on the host where it ends, since its cookie is there.
    url: sso.redirectUrl ? new URL('redirect', sso.redirectUrl).href : 'oauth2/redirect',
    hasSession: cookies.session.valueIn(headers) !== undefined,
    problem: problem && Buffer.from(problem, 'base64url').toString(),
  };
}

async function begin(
  { sso, signOn }: Configured,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const attempt = newAttempt(queryOf(request).get('redirect') ?? undefined);
  try {
    const url = await signOn.authorizationUrl(sso, attempt, redirectUrlOf(sso, request));
    const cookies = ownCookies(sso);
    // A browser lists the oldest first.
    for (const old of cookies.attemptsIn(request.headers).slice(0, 1 - mostAttempts))
      reply.header('set-cookie', old.remove());
    reply.header('set-cookie', cookies.attempt(attempt.state).set(encodeAttempt(attempt), attemptSeconds));
    return await reply.redirect(url);
  } catch (error) {
    return showProblem(sso, reply, messageOf(error), attempt.returnTo);
  }
}

async function finish(
  { sso, signOn }: Configured,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const [cookies, query] = [ownCookies(sso), queryOf(request)];
  const attemptCookie = cookies.attempt(query.get('state') ?? '');
  const attempt = decodeAttempt(attemptCookie.valueIn(request.headers));
  const previous = cookies.previous.valueIn(request.headers);
  if (attempt === undefined) {
    // The browser's history has led back to a sign-in that is done.
    if (previous) return reply.redirect('../#/');
    const problem = 'This sign-in has expired, or did not begin in this browser. Sign in again.';
    return showProblem(sso, reply, problem, '#/');
  }
  reply.header('set-cookie', attemptCookie.remove());
  try {
    const callback = new URL(`?${query.toString()}`, redirectUrlOf(sso, request));
    const { cookie, seconds } = await signOn.signIn(sso, attempt, callback);
    if (previous) await signOn.signOut(sso, previous);
    reply.header('set-cookie', [
      cookies.problem.remove(),
      cookies.session.set(cookie, seconds),
      cookies.previous.set(cookie, seconds),
    ]);
    return await reply.redirect(`../${attempt.returnTo}`);
  } catch (error) {
    return showProblem(sso, reply, messageOf(error), attempt.returnTo);
  }
}

/** The cookie stays if the session cannot be deleted, so that the person can try again. */
async function signOut(
  { sso, signOn }: Configured,
  { raw }: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const { session, previous } = ownCookies(sso);
  const cookie = session.valueIn(raw.headers);
  if (cookie === undefined) return;
  checkSameOrigin(raw, ownOriginOf(sso));
  await signOn.signOut(sso, cookie);
  reply.header('set-cookie', [session.remove(), previous.remove()]);
}

function showProblem(sso: SsoSettings, reply: FastifyReply, problem: string, place: string): FastifyReply {
  const cookie = ownCookies(sso).problem.set(Buffer.from(problem.slice(0, 500)).toString('base64url'), 60);
  return reply.header('set-cookie', cookie).redirect(`../${place}`);
}

/** The provider accepts only an address that is registered, so a false Host gains nothing. */
function redirectUrlOf({ redirectUrl }: SsoSettings, { raw }: FastifyRequest): string {
  return redirectUrl || `${requestedOrigin(raw)}/oauth2/callback`;
}
