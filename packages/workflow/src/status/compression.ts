// A large Workflow keeps its nodes in `status.compressedNodes`, as base64 of gzip of JSON.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { errorAt, objectAt, parseJson, stringifyJson, textAt, valueAt, type JsonObject } from '@belay/core';
import { readStatus } from './read.ts';

/** etcd takes 1.5 MiB, and Argo's clients expect compression from here on. */
const maxObjectBytes = 2 ** 20;
const maxNodesBytes = 128 * 2 ** 20;

/** The object with `status.nodes` in place of `status.compressedNodes`. If they cannot be decompressed, it is unchanged. */
export async function decompressNodes(object: JsonObject): Promise<JsonObject> {
  const { compressedNodes, ...status } = objectAt(object, 'status') ?? {};
  if (typeof compressedNodes !== 'string' || compressedNodes === '') return object;
  try {
    const bytes = await promisify(gunzip)(Buffer.from(compressedNodes, 'base64'), {
      maxOutputLength: maxNodesBytes,
    });
    return { ...object, status: { ...status, nodes: parseJson(bytes.toString()) } };
  } catch {
    return object;
  }
}

export async function readStoredStatus(object: JsonObject): Promise<ReturnType<typeof readStatus>> {
  const status = valueAt(await decompressNodes(object), 'status') ?? {};
  if (!textAt(status, 'compressedNodes')) return readStatus(status);
  return { status: undefined, problems: [errorAt(['compressedNodes'], 'is not JSON compressed with gzip')] };
}

/** The object with its nodes compressed, if it would be too large otherwise. */
export async function compressNodes(object: JsonObject): Promise<JsonObject> {
  const { nodes, ...status } = objectAt(object, 'status') ?? {};
  if (nodes === undefined) return object;
  const text = stringifyJson(nodes);
  if (Buffer.byteLength(text) + Buffer.byteLength(stringifyJson({ ...object, status })) <= maxObjectBytes)
    return object;
  const compressedNodes = (await promisify(gzip)(text)).toString('base64');
  return { ...object, status: { ...status, compressedNodes } };
}
