import { Semaphore } from '@belay/core';
import { hasStatus } from '@belay/kube';
import * as z from 'zod/mini';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf } from '../objects/store.ts';
import { queryCount, responses, text, type Routes } from './schemas.ts';

const certificate = z.object({
  name: z.string(),
  subject: text,
  notAfter: text,
  fingerprint: text,
  managedBy: text,
  findings: z.array(z.object({ code: z.string(), message: z.string() })),
});
const report = z.object({ certificates: z.array(certificate), warnings: z.array(z.string()) });

const limits = { bytes: 32 * 2 ** 20, certificates: 2000, milliseconds: 15_000 };
/** Of all callers, since each check may take as much memory as `limits` allows. */
const checks = new Semaphore(2);

/** The response is parsed with its schema, which drops any other field, so that no key can leak. */
export function addCertificateRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/certificates/:namespace',
    schema: {
      operationId: 'CheckCertificates',
      summary: 'Lists certificates by expiry, with what is wrong with each, and none of their keys',
      querystring: z.object({ withinDays: queryCount }),
      response: responses(report),
    },
    async handler({ context, query: { withinDays = 30 } }) {
      const { caller, namespace, signal } = context;
      await authorize(context);
      const { checkWithinLimits } = await import('@belay/certificates/bounded-check');
      const options = { namespace, within: withinDays * 86_400_000, limits, signal };
      return report.parse(await checks.run(() => checkWithinLimits(caller.helm, options), signal));
    },
  });
}

/** A check that may list neither kind would find next to nothing, and look like good news. */
async function authorize(context: RequestContext): Promise<void> {
  const { client, namespace, signal } = context;
  for (const kind of ['Secret', 'ConfigMap']) {
    try {
      const collection = await collectionOf(context, kind, 'v1');
      await client.pages(collection, { signal, metadataOnly: true, pageSize: 1 }).next();
      return;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
    }
  }
  const [where, remedy] = namespace
    ? [`the namespace ${namespace}`, 'Ask for the right to list its Secrets.']
    : ['all namespaces', 'Choose one in which you may.'];
  throw new HttpError(403, `you may list neither Secrets nor ConfigMaps in ${where}`, remedy);
}
