// The JSON in the column `workflow`.
import {
  asKubeObject,
  overlay,
  parseJson,
  stringifyJson,
  objectAt,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { archivingLabel, argoVersion, decompressNodes } from '@belay/workflow';

/** PostgreSQL's JSON cannot hold a NUL, and Argo writes this in its place. */
const nul = 'ARGO_POSTGRES_NULL_REPLACEMENT';

/** The label tells a client that its copy came from the archive. */
export function asPersisted(workflow: JsonObject): KubeObject {
  const metadata = { managedFields: null, labels: { [archivingLabel]: 'Persisted' } };
  return asKubeObject(overlay(workflow, { apiVersion: argoVersion, kind: 'Workflow', metadata }));
}

export async function encode(workflow: JsonObject): Promise<string> {
  // Half a surrogate pair is refused too. An escaped backslash is matched, so that what follows it is left alone.
  return stringifyJson(await decompressNodes(workflow)).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (escape) =>
    escape === '\\\\' ? escape : escape === '\\u0000' ? nul : '\ufffd',
  );
}

export function decode(text: string): KubeObject {
  return asPersisted(objectAt(parseJson(text.replaceAll(nul, '\\u0000'))) ?? {});
}
