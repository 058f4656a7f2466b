import { BelayError } from '@belay/core';
import type { CallOptions, KubeClient } from '@belay/kube';
import { stringify } from 'yaml';
import {
  apiOf,
  apisOfDocument,
  describeApi,
  documentsIn,
  groupOf,
  objectsIn,
  type ApiKind,
} from './manifest.ts';

/** For each removed API, by its description: the version that serves its objects now, if any does. */
export type Successors = ReadonlyMap<string, string | undefined>;

/** Kinds moved out of `extensions` and kept their objects. Any other kind stays in its group. */
const groupsAfterExtensions = ['apps', 'networking.k8s.io', 'policy'];

export async function findSuccessors(
  { discovery }: KubeClient,
  apis: readonly ApiKind[],
  calls: CallOptions,
): Promise<Successors> {
  const successors = new Map<string, string | undefined>(apis.map((api) => [describeApi(api), undefined]));
  for (const api of apis) {
    for (const group of groupOf(api) === 'extensions' ? groupsAfterExtensions : [groupOf(api)]) {
      try {
        const type = [api.kind, group].filter(Boolean).join('.');
        const resource = await discovery.resolveType(type, { ...calls, patience: 0 });
        if (resource.group === group && resource.kind === api.kind)
          successors.set(describeApi(api), resource.apiVersion);
      } catch (error) {
        if (BelayError.from(error).code !== 'UnknownKind') throw error;
      }
    }
  }
  return successors;
}

/** Moves objects to their new versions and drops those whose kind is gone. Other documents keep their text. */
export function migrate(manifest: string, successors: Successors): string {
  return documentsIn(manifest)
    .flatMap((document) => {
      if (!apisOfDocument(document).some((api) => successors.has(describeApi(api)))) return document;
      const source = /^# Source: .*\n/m.exec(document)?.[0] ?? '';
      return objectsIn(document).flatMap((object) => {
        const api = describeApi(apiOf(object));
        const apiVersion = successors.has(api) ? successors.get(api) : object.apiVersion;
        return apiVersion
          ? source + stringify({ ...object, apiVersion }, { version: '1.1', lineWidth: 0 })
          : [];
      });
    })
    .join('---\n');
}
