import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { inBlocks } from '../stores/parts.ts';

const blockSize = 2 ** 20;
const blocksAtOnce = 4;
const deflateBlock = promisify(deflateRaw);
const header = Buffer.from('1f8b08000000000000ff', 'hex');
const lastBlock = Buffer.from('0300', 'hex');

/** One ordinary gzip stream, whose blocks are compressed on several threads. `level` is Go's, where -2 is Huffman coding alone. */
export async function* gzip(chunks: AsyncIterable<Buffer>, level = -1): AsyncGenerator<Buffer> {
  const options = {
    // A block that ends on a flush can be followed by any other.
    finishFlush: constants.Z_SYNC_FLUSH,
    chunkSize: blockSize + 1024,
    ...(level === -2 ? { strategy: constants.Z_HUFFMAN_ONLY } : { level }),
  };
  const pending: Promise<Buffer>[] = [];
  let [checksum, size] = [0, 0];
  yield header;
  for await (const block of inBlocks(chunks, () => blockSize)) {
    pending.push(deflateBlock(block, options));
    [checksum, size] = [crc32(block, checksum), size + block.length];
    yield* await Promise.all(pending.splice(0, pending.length - blocksAtOnce));
  }
  yield* await Promise.all(pending);
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(checksum);
  trailer.writeUInt32LE(size % 2 ** 32, 4);
  yield Buffer.concat([lastBlock, trailer]);
}
