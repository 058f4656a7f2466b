import { BelayError } from '@belay/core';
import { listReleases, releaseWithHistory } from '@belay/helm-recovery';
import * as z from 'zod/mini';
import { nothing, route, type Route } from '../route.ts';
import { text } from './shapes.ts';

const revision = z.object({
  revision: z.optional(z.int()),
  state: z.string(),
  chart: text,
  appVersion: text,
  updated: text,
});
const release = z.extend(revision, {
  name: z.string(),
  namespace: z.string(),
  blocked: z.boolean(),
  reason: z.string(),
  remedy: text,
  lastGood: z.optional(z.int()),
  findings: z.array(z.object({ reason: z.string(), remedy: z.string() })),
});
const releases = z.object({ releases: z.array(release) });
const withHistory = z.extend(release, { history: z.array(revision) });

// Each answer goes through its schema, so that nothing but the fields named here can leave.
export const releaseRoutes: readonly Route[] = [
  route(
    {
      method: 'GET',
      path: '/belay/v1/releases/{namespace}',
      operationId: 'ListReleases',
      summary: 'Lists Helm releases, with what is wrong with each',
      input: nothing,
      output: releases,
    },
    async ({ caller, namespace, signal }) =>
      releases.parse({
        releases: await listReleases(caller.helm, {
          namespace,
          allNamespaces: namespace === undefined,
          signal,
        }),
      }),
  ),
  route(
    {
      method: 'GET',
      path: '/belay/v1/releases/{namespace}/{name}',
      operationId: 'GetRelease',
      summary: 'Gets a Helm release with its history, and none of its values',
      input: nothing,
      output: withHistory,
    },
    async ({ caller, namespace = '', name, signal }) => {
      const report = await releaseWithHistory(caller.helm, { namespace, name }, { signal });
      if (report.state === 'absent')
        throw new BelayError('NoSuchRelease', 'there is no such release', {
          object: `release ${namespace}/${name}`,
        });
      return withHistory.parse(report);
    },
  ),
];
