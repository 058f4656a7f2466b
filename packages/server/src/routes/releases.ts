import { BelayError } from '@belay/core';
import { listReleases, releaseWithHistory } from '@belay/helm-recovery';
import * as z from 'zod/mini';
import { responses, text, type Routes } from './schemas.ts';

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

/** Each response is parsed with its schema, which drops any other field, so that a release's values cannot leak. */
export function addReleaseRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/releases/:namespace',
    schema: {
      operationId: 'ListReleases',
      summary: 'Lists Helm releases, with what is wrong with each',
      response: responses(releases),
    },
    async handler({ context: { caller, namespace, signal } }) {
      const options = { namespace, allNamespaces: namespace === undefined, signal };
      return releases.parse({ releases: await listReleases(caller.helm, options) });
    },
  });
  routes.route({
    method: 'GET',
    url: '/belay/v1/releases/:namespace/:name',
    schema: {
      operationId: 'GetRelease',
      summary: 'Gets a Helm release with its history, and none of its values',
      response: responses(withHistory),
    },
    async handler({ context: { caller, namespace = '', name, signal } }) {
      const report = await releaseWithHistory(caller.helm, { namespace, name }, { signal });
      if (report.state !== 'absent') return withHistory.parse(report);
      const object = `release ${namespace}/${name}`;
      throw new BelayError('NoSuchRelease', 'there is no such release', { object });
    },
  });
}
