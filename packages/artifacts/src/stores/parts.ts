// Uploads in parts, so that no artifact has to fit in memory or on a disk.
import { retrying } from '../failures.ts';
import type { Content } from './store.ts';

const mebibyte = 2 ** 20;
/** The parts that are in flight take at most this much memory, or that of one part. */
const maxInFlight = 24 * mebibyte;

/** S3 takes 10,000 parts, so they grow, to hold 430 GiB in all. */
function partSize(index: number): number {
  return Math.min(8 * 2 ** Math.floor(index / 1250), 64) * mebibyte;
}

/** The same bytes, in blocks of the given sizes. The last one may be shorter. */
export async function* inBlocks(
  chunks: AsyncIterable<Buffer>,
  sizeOf: (index: number) => number,
): AsyncGenerator<Buffer> {
  let [index, filled] = [0, 0];
  let block: Buffer | undefined;
  for await (const chunk of chunks) {
    for (let read = 0; read < chunk.length;) {
      block ??= Buffer.allocUnsafe(sizeOf(index));
      const copied = chunk.copy(block, filled, read);
      [read, filled] = [read + copied, filled + copied];
      if (filled < block.length) continue;
      yield block;
      [block, filled, index] = [undefined, 0, index + 1];
    }
  }
  if (block) yield block.subarray(0, filled);
}

export interface PartUploader<Receipt> {
  /** For content that fits in one part. */
  whole(content: Buffer): Promise<unknown>;
  begin(): Promise<void>;
  /** The first has the number 1. */
  part(number: number, bytes: Buffer): Promise<Receipt>;
  /** Only this makes the object appear. */
  complete(receipts: Receipt[]): Promise<unknown>;
  abort(): Promise<unknown>;
}

export async function uploadInParts<Receipt>(
  content: Content,
  uploader: PartUploader<Receipt>,
  signal: AbortSignal,
): Promise<unknown> {
  if (Buffer.isBuffer(content)) return await uploader.whole(content);
  const receipts: Receipt[] = [];
  const inFlight: Promise<Receipt>[] = [];
  let count = 0;
  try {
    for await (const bytes of inBlocks(content(), partSize)) {
      if (count === 0 && bytes.length < partSize(0))
        return await retrying(signal, () => uploader.whole(bytes));
      if (count === 0) await retrying(signal, () => uploader.begin());
      const number = ++count;
      const sent = retrying(signal, () => uploader.part(number, bytes));
      // It is awaited in its turn.
      sent.catch(() => {});
      inFlight.push(sent);
      const excess = inFlight.length + 1 - Math.max(maxInFlight / bytes.length, 1);
      receipts.push(...(await Promise.all(inFlight.splice(0, Math.max(Math.ceil(excess), 0)))));
    }
    if (count === 0) return await uploader.whole(Buffer.alloc(0));
    return await uploader.complete([...receipts, ...(await Promise.all(inFlight))]);
  } catch (error) {
    if (count > 0) await uploader.abort().catch(() => {});
    throw error;
  }
}
