// How each kind of sender proves that it knows a webhook's secret. Pure.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../auth/authenticator.ts';

const signed = (secret: string, body: string): string =>
  `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
const shown = (secret: string): string => secret;

const senders = new Map(
  Object.entries({
    github: { header: 'x-hub-signature-256', proofOf: signed },
    bitbucketserver: { header: 'x-hub-signature', proofOf: signed },
    gitlab: { header: 'x-gitlab-token', proofOf: shown },
    bitbucket: { header: 'x-hook-uuid', proofOf: shown },
  }),
);

export const senderTypes: readonly string[] = [...senders.keys()];

export interface Delivery {
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export function claimsToBeWebhook(headers: IncomingHttpHeaders): boolean {
  return headers.authorization === undefined && [...senders.values()].some(({ header }) => header in headers);
}

/** An empty secret proves nothing. */
export function isFrom(
  { type, secret }: { readonly type: string; readonly secret: string },
  { headers, body }: Delivery,
): boolean {
  const sender = senders.get(type);
  const proof = sender && headers[sender.header];
  if (sender === undefined || typeof proof !== 'string' || secret === '') return false;
  return timingSafeEqual(sha256(proof), sha256(sender.proofOf(secret, body)));
}
