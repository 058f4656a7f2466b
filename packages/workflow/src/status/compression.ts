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
  return readWholeStatus(await decompressNodes(object));
}

/** For an object whose nodes have been decompressed. To take missing nodes for none would run every step again. */
export function readWholeStatus(object: JsonObject): ReturnType<typeof readStatus> {
  const status = valueAt(object, 'status') ?? {};
  const unreadable = (field: string, why: string): ReturnType<typeof readStatus> => ({
    status: undefined,
    problems: [errorAt([field], why)],
  });
  if (textAt(status, 'compressedNodes'))
    return unreadable('compressedNodes', 'is not JSON compressed with gzip');
  if (textAt(status, 'offloadNodeStatusVersion') && !valueAt(status, 'nodes'))
    return unreadable(
      'offloadNodeStatusVersion',
      "says that its nodes are in Argo's database. Use Argo for this workflow, or resubmit it",
    );
  return readStatus(status);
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
