import * as z from 'zod/mini';
import { nothing, route, type Context, type Route } from '../route.ts';
import { text } from './shapes.ts';

/** These say little, and still only to someone whom Kubernetes knows. */
function telling(
  name: string,
  summary: string,
  output: z.ZodMiniType,
  tell: (context: Context, user: string | undefined) => object,
): Route {
  const description = {
    path: `/api/v1/${name.toLowerCase()}`,
    operationId: `Get${name}`,
    summary,
    input: nothing,
    output,
  };
  return route({ method: 'GET', ...description }, async (context) =>
    tell(context, await context.caller.username(context.signal)),
  );
}

const version = z.object({
  version: z.string(),
  gitTag: z.string(),
  buildDate: z.string(),
  gitCommit: z.string(),
  gitTreeState: z.string(),
  goVersion: z.string(),
  compiler: z.string(),
  platform: z.string(),
});

export const infoRoutes: readonly Route[] = [
  telling('Version', "Gives Belay's version", version, ({ site }) => ({
    version: `v${site.version}+belay`,
    gitTag: `v${site.version}`,
    buildDate: '',
    gitCommit: '',
    gitTreeState: '',
    goVersion: '',
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch}`,
  })),
  telling(
    'Info',
    'Gives the namespace that the server is about, if there is one',
    z.object({ managedNamespace: text }),
    ({ site }) => ({ managedNamespace: site.namespace }),
  ),
  telling(
    'UserInfo',
    'Says who Kubernetes takes the caller for',
    z.object({ subject: text, serviceAccountNamespace: text, serviceAccountName: text }),
    (_, subject) => {
      const [, serviceAccountNamespace, serviceAccountName] =
        /^system:serviceaccount:(.+):(.+)$/.exec(subject ?? '') ?? [];
      return { subject, serviceAccountNamespace, serviceAccountName };
    },
  ),
];
