import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { inBlocks } from '../stores/parts.ts';

const blockSize = 2 ** 20;
const blocksAtOnce = 4;
const sampleSize = 2 ** 15;
const [defaultLevel, huffmanOnly] = [-1, -2];
const header = Buffer.from('1f8b08000000000000ff', 'hex');
const lastBlock = Buffer.from('0300', 'hex');

/** One ordinary gzip stream, whose blocks are compressed on several threads. `level` is Go's. */
export async function* gzip(chunks: AsyncIterable<Buffer>, level = defaultLevel): AsyncGenerator<Buffer> {
  const pending: Promise<Buffer>[] = [];
  let [checksum, size] = [0, 0];
  yield header;
  for await (const block of inBlocks(chunks, () => blockSize)) {
    pending.push(compress(block, level));
    [checksum, size] = [crc32(block, checksum), size + block.length];
    yield* await Promise.all(pending.splice(0, pending.length - blocksAtOnce));
  }
  yield* await Promise.all(pending);
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(checksum);
  trailer.writeUInt32LE(size % 2 ** 32, 4);
  yield Buffer.concat([lastBlock, trailer]);
}

/** By default, a block in which a sample finds no repeats is not searched for them, which is several times faster. */
async function compress(block: Buffer, level: number): Promise<Buffer> {
  if (level !== defaultLevel || block.length < blockSize) return deflate(block, level);
  const sample = block.subarray(blockSize / 2, blockSize / 2 + sampleSize);
  const [searched, plain] = await Promise.all([deflate(sample, level), deflate(sample, huffmanOnly)]);
  return deflate(block, plain.length <= searched.length * 1.01 ? huffmanOnly : level);
}

function deflate(bytes: Buffer, level: number): Promise<Buffer> {
  return promisify(deflateRaw)(bytes, {
    // A block that ends on a flush can be followed by any other.
    finishFlush: constants.Z_SYNC_FLUSH,
    chunkSize: bytes.length + 1024,
    ...(level === huffmanOnly ? { strategy: constants.Z_HUFFMAN_ONLY } : { level }),
  });
}
