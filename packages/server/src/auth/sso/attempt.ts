// A sign-in that is under way. The browser keeps it in a cookie, so any replica can finish it.
import { randomBytes } from 'node:crypto';
import { tryParseJson } from '@belay/core';
import * as z from 'zod/mini';

const attemptSchema = z.object({
  version: z.literal(1),
  state: z.string(),
  nonce: z.string(),
  codeVerifier: z.string(),
  returnTo: z.pipe(
    z.string(),
    z.transform((place) => placeInDashboard(place)),
  ),
});

export type Attempt = z.output<typeof attemptSchema>;

export function newAttempt(returnTo: string | undefined): Attempt {
  const random = (): string => randomBytes(32).toString('base64url');
  return {
    version: 1,
    state: random(),
    nonce: random(),
    codeVerifier: random(),
    returnTo: placeInDashboard(returnTo),
  };
}

/** A URL's fragment, which can only select a view. Anything else, or one too long for a cookie, is the first page. */
export function placeInDashboard(wanted = ''): string {
  return /^#\/[!#-[\]-~]{0,800}$/.test(wanted) ? wanted : '#/';
}

export function encodeAttempt(attempt: Attempt): string {
  return Buffer.from(JSON.stringify(attempt)).toString('base64url');
}

export function decodeAttempt(cookie = ''): Attempt | undefined {
  return attemptSchema.safeParse(tryParseJson(Buffer.from(cookie, 'base64url').toString())).data;
}
