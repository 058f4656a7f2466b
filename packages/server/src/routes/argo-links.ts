// Argo's clients and its users' bookmarks link to the paths of Argo's UI. Each leads to the same view in the dashboard.
import type { FastifyInstance } from 'fastify';
import { queryOf } from '../http/origin.ts';

/** By the first part of Argo's path. */
const sections = {
  workflows: 'workflows',
  'workflow-templates': 'templates',
  'cluster-workflow-templates': 'templates',
  'cron-workflows': 'cron-workflows',
};

export function addArgoLinks(server: FastifyInstance): void {
  server.get('/login', (_request, reply) => reply.redirect('./'));
  for (const [first, section] of Object.entries(sections)) {
    const isClusterWide = first.startsWith('cluster-');
    const rests = isClusterWide ? ['', '/:name'] : ['', '/:namespace', '/:namespace/:name'];
    for (const rest of rests) {
      server.get<{ Params: { namespace?: string; name?: string } }>(
        `/${first}${rest}`,
        ({ url, params }, reply) => {
          const given = queryOf({ url });
          const { namespace = given.get('namespace') ?? '', name } = params;
          const path = [section, namespace, ...(name ? [name] : [])].map(encodeURIComponent).join('/');
          const query = queryFor(given, isClusterWide && Boolean(name));
          // It is relative, so that it works under any path of a proxy.
          const root = '../'.repeat(rest.split('/').length - 1) || './';
          return reply.redirect(`${root}#/${path}${query && `?${query}`}`);
        },
      );
    }
  }
}

function queryFor(given: URLSearchParams, isClusterTemplate: boolean): string {
  const fields = Object.entries({
    step: given.get('nodeId'),
    uid: given.get('uid'),
    phase: given.getAll('phase').join(','),
    labels: given.getAll('label').join(','),
    name: given.get('name') ?? given.get('namePrefix') ?? given.get('namePattern'),
    scope: isClusterTemplate ? 'cluster' : undefined,
  });
  return new URLSearchParams(
    fields.flatMap(([key, value]): [string, string][] => (value ? [[key, value]] : [])),
  ).toString();
}
