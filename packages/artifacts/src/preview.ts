// The beginning of a stored object, as text. However large the object is, only a bounded part of it is read.
import { Readable } from 'node:stream';
import { constants, createGunzip } from 'node:zlib';
import { entriesOf, startsLikeTar } from './packing/tar.ts';

export interface PreviewedFile {
  /** Undefined unless it is in a tar archive. */
  readonly path?: string | undefined;
  /** In bytes. Undefined if it is not known without reading the file to its end. */
  readonly size?: number | undefined;
  /** Undefined unless the file is UTF-8 text. */
  readonly text?: string | undefined;
  /** Whether the file goes on after `text`. */
  readonly isCut: boolean;
}

export interface Preview {
  readonly files: readonly PreviewedFile[];
  /** Whether an archive may hold more files than these. */
  readonly hasMore: boolean;
}

export const previewLimits = { bytes: 256 * 1024, files: 100 } as const;

interface Head {
  readonly bytes: Buffer;
  readonly isCut: boolean;
}

/** Looks inside gzip and tar, which is how an artifact is packed by default. */
export async function previewOf(body: AsyncIterable<Buffer>): Promise<Preview> {
  const stored = await headOf(body);
  const head = (await unzipped(stored)) ?? stored;
  if (startsLikeTar(head.bytes)) return previewOfTar(head);
  const { bytes, isCut } = head;
  return { files: [{ size: isCut ? undefined : bytes.length, text: textOf(head), isCut }], hasMore: false };
}

async function headOf(chunks: AsyncIterable<Buffer>): Promise<Head> {
  const read: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    read.push(chunk);
    if ((size += chunk.length) > previewLimits.bytes) break;
  }
  return {
    bytes: Buffer.concat(read, Math.min(size, previewLimits.bytes)),
    isCut: size > previewLimits.bytes,
  };
}

/** Undefined for anything but gzip that is intact as far as it was read. */
async function unzipped({ bytes, isCut }: Head): Promise<Head | undefined> {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return undefined;
  const gunzip = createGunzip({ finishFlush: isCut ? constants.Z_SYNC_FLUSH : constants.Z_FINISH });
  const head = await headOf(gunzip.end(bytes)).catch(() => undefined);
  return head && { bytes: head.bytes, isCut: isCut || head.isCut };
}

async function previewOfTar({ bytes, isCut }: Head): Promise<Preview> {
  const files: PreviewedFile[] = [];
  try {
    for await (const { path, type, size, content } of entriesOf(Readable.from([bytes]))) {
      if (type !== 'file') continue;
      if (files.length === previewLimits.files) return { files, hasMore: true };
      const chunks: Buffer[] = [];
      try {
        for await (const chunk of content) chunks.push(chunk);
      } finally {
        const read = Buffer.concat(chunks);
        const head = { bytes: read, isCut: read.length < size };
        files.push({ path, size, text: textOf(head), isCut: head.isCut });
      }
    }
    return { files, hasMore: isCut };
  } catch {
    // The archive was cut at the limit, or is damaged from here on.
    return { files, hasMore: true };
  }
}

function textOf({ bytes, isCut }: Head): string | undefined {
  if (bytes.includes(0)) return undefined;
  try {
    // As a stream, it leaves out a character that the limit has split.
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: isCut });
  } catch {
    return undefined;
  }
}
