// A session is stored in a ConfigMap, and its cookie is only a random secret, however many groups the person has. The
// ConfigMap's name is a digest of that secret, and its content is encrypted with it: reading one lets nobody in.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { textAt, tryParseJson, type JsonObject } from '@belay/core';
import * as z from 'zod/mini';
import { emailLabelOf } from '../attribution.ts';
import { sha256 } from '../authenticator.ts';
import { nameOf } from '../caller.ts';
import { personSchema } from './person.ts';

/** Its value names the person, so that an administrator can find their sessions. */
export const sessionLabel = 'belay/session';
export const subjectAnnotation = 'belay/subject';
export const expiryAnnotation = 'belay/expires-at';

const version = '1';
const [ivBytes, tagBytes] = [12, 16];
const sessionSchema = z.object({ person: personSchema, expiresAt: z.number() });

export type Session = z.output<typeof sessionSchema>;

export interface SessionKey {
  readonly cookie: string;
  /** Known only to the server, so that the right to create a ConfigMap is not enough to forge a session. */
  readonly serverSecret: string;
}

export function newCookie(): string {
  return `${version}.${randomBytes(32).toString('base64url')}`;
}

/** Undefined for a text that is not a cookie of this format. */
export function configMapNameOf(cookie: string): string | undefined {
  return /^1\.[-\w]{43}$/.test(cookie) ? `belay-session-${sha256(cookie).toString('hex', 0, 16)}` : undefined;
}

export function configMapOf(session: Session, key: SessionKey): JsonObject {
  const iv = randomBytes(ivBytes);
  const cipher = createCipheriv('aes-256-gcm', encryptionKeyOf(key), iv);
  const encrypted = Buffer.concat([cipher.update(JSON.stringify(session)), cipher.final()]);
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: configMapNameOf(key.cookie),
      labels: { [sessionLabel]: emailLabelOf(nameOf(session.person)) },
      annotations: {
        [subjectAnnotation]: session.person.subject,
        [expiryAnnotation]: new Date(session.expiresAt).toISOString(),
      },
    },
    immutable: true,
    data: { version, session: Buffer.concat([iv, cipher.getAuthTag(), encrypted]).toString('base64') },
  };
}

/** Undefined if it has another version, was changed, or was written with another key. */
export function sessionIn(configMap: JsonObject, key: SessionKey): Session | undefined {
  if (textAt(configMap, 'data', 'version') !== version) return undefined;
  const bytes = Buffer.from(textAt(configMap, 'data', 'session') ?? '', 'base64');
  try {
    const iv = bytes.subarray(0, ivBytes);
    const decipher = createDecipheriv('aes-256-gcm', encryptionKeyOf(key), iv, { authTagLength: tagBytes });
    decipher.setAuthTag(bytes.subarray(ivBytes, ivBytes + tagBytes));
    const text = Buffer.concat([decipher.update(bytes.subarray(ivBytes + tagBytes)), decipher.final()]);
    return sessionSchema.parse(tryParseJson(text.toString()));
  } catch {
    return undefined;
  }
}

function encryptionKeyOf({ cookie, serverSecret }: SessionKey): Buffer {
  return Buffer.from(hkdfSync('sha256', cookie, serverSecret, 'belay session', 32));
}
