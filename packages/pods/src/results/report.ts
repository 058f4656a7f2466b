// How outputs leave a pod. A container of ours seals them with a key from its own variables, and prints them. So no
// step needs a right, no program's noise is among them, and whoever reads only logs learns nothing.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { checkShape, limits, parseJson, stringifyJson, type Json } from '@belay/core';
import * as z from 'zod/mini';

export const reportKeyVariable = 'BELAY_REPORT_KEY';
/** Starts each line of a sealed report. */
export const reportPrefix = 'belay-report-v2';
/** A node rotates a log at 10 MiB, and a Workflow holds far less than this. */
export const maxSealedLength = 2 * 2 ** 20;

const cipher = 'aes-256-gcm';
const [nonceBytes, tagBytes] = [12, 16];
/** A container runtime splits longer lines. */
const lineLength = 8000;

const reportSchema = z.object({
  /** Standard output. `true` says that it is too large, as it does for a file. */
  result: z.optional(z.union([z.string(), z.literal(true)])),
  /** For each output file, its text, or null if there is none. */
  files: z.array(z.union([z.string(), z.literal(true), z.null()])),
  /** The names of the uploads that were stored. */
  artifacts: z.array(z.string()),
  /** Why something else could not be collected. */
  problems: z.array(z.string()),
  warnings: z.array(z.string()),
  progress: z.optional(z.string()),
});

/** What the companion container has collected. */
export type Report = z.infer<typeof reportSchema>;

export function newReportKey(): string {
  return randomBytes(32).toString('hex');
}

/** As lines. The last one ends with a full stop. */
export function seal(value: Json, key: string): string {
  const nonce = randomBytes(nonceBytes);
  const sealer = createCipheriv(cipher, Buffer.from(key, 'hex'), nonce);
  const body = Buffer.concat([sealer.update(gzipSync(stringifyJson(value))), sealer.final()]);
  const text = `${Buffer.concat([nonce, sealer.getAuthTag(), body]).toString('base64')}.`;
  return (text.match(new RegExp(`.{1,${lineLength}}`, 'g')) ?? [])
    .map((line) => `${reportPrefix} ${line}\n`)
    .join('');
}

/** The value that is sealed somewhere in the text. Undefined unless all of it is there, unchanged. */
export function unseal(text: string, key: string): Json | undefined {
  const lines = [...text.matchAll(new RegExp(`^${reportPrefix} (\\S+)`, 'gm'))].map(([, line]) => line);
  const bytes = Buffer.from(lines.join('').split('.').at(-2) ?? '', 'base64');
  try {
    const opener = createDecipheriv(cipher, Buffer.from(key, 'hex'), bytes.subarray(0, nonceBytes), {
      authTagLength: tagBytes,
    });
    opener.setAuthTag(bytes.subarray(nonceBytes, nonceBytes + tagBytes));
    const packed = Buffer.concat([opener.update(bytes.subarray(nonceBytes + tagBytes)), opener.final()]);
    return parseJson(gunzipSync(packed, { maxOutputLength: limits.bytes }).toString());
  } catch {
    return undefined;
  }
}

export function asReport(value: Json | undefined): Report | undefined {
  return checkShape(reportSchema, value).value;
}

/** An output's text from its bytes: less one trailing newline, or `true` if there is more of it than `limit`. */
export function outputText(bytes: Buffer, limit: number): string | true {
  const content = bytes.at(-1) === 10 ? bytes.subarray(0, -1) : bytes;
  return content.length > limit || content.toString();
}

/** The same, but what is too large is cut to its end, between two characters. */
export function outputTail(bytes: Buffer, limit: number): string {
  const content = (bytes.at(-1) === 10 ? bytes.subarray(0, -1) : bytes).subarray(-limit);
  return content.length < limit ? content.toString() : content.toString().replace(/^\uFFFD{1,3}/, '');
}

/** Starts each line on which the companion prints a step's progress. */
export const progressPrefix = 'progress ';

/** Undefined unless the text is `N/M`, with N at most M. */
export function progressIn(text: string): string | undefined {
  const [done = NaN, total = NaN] = /^(\d{1,12})\/(\d{1,12})$/.exec(text.trim())?.slice(1).map(Number) ?? [];
  return done <= total && total > 0 ? `${done}/${total}` : undefined;
}
