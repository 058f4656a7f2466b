// A large Workflow keeps its nodes in `status.compressedNodes`, as base64 of gzip of JSON.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { errorAt, objectAt, parseJson, stringifyJson, textAt, valueAt, type JsonObject } from '@belay/core';
import { readStatus } from '@belay/workflow';

/** etcd takes 1.5 MiB, and Argo's clients expect compression from here on. */
const largestObject = 2 ** 20;
const largestNodes = 128 * 2 ** 20;

/** The object with its nodes in plain sight. Nodes that cannot be unpacked stay as they are. */
export async function expanded(object: JsonObject): Promise<JsonObject> {
  const { compressedNodes, ...status } = objectAt(object, 'status') ?? {};
  if (typeof compressedNodes !== 'string' || compressedNodes === '') return object;
  try {
    const bytes = await promisify(gunzip)(Buffer.from(compressedNodes, 'base64'), {
      maxOutputLength: largestNodes,
    });
    return { ...object, status: { ...status, nodes: parseJson(bytes.toString()) } };
  } catch {
    return object;
  }
}

export async function statusOf(object: JsonObject): Promise<ReturnType<typeof readStatus>> {
  const status = valueAt(await expanded(object), 'status') ?? {};
  if (!textAt(status, 'compressedNodes')) return readStatus(status);
  return { status: undefined, problems: [errorAt(['compressedNodes'], 'is not JSON compressed with gzip')] };
}

/** The object with its nodes compressed, if it would be too large otherwise. */
export async function fitted(object: JsonObject): Promise<JsonObject> {
  if (Buffer.byteLength(stringifyJson(object)) <= largestObject) return object;
  const { nodes, ...status } = objectAt(object, 'status') ?? {};
  if (nodes === undefined) return object;
  const compressedNodes = (await promisify(gzip)(stringifyJson(nodes))).toString('base64');
  return { ...object, status: { ...status, compressedNodes } };
}
