import { pkiSchema } from '@belay/certificates/schema';
import { componentSchema } from '@belay/runner/helm';
import * as z from 'zod/mini';

const needs = z.optional(z.array(z.string().check(z.minLength(1))));

export const planSchema = z.extend(pkiSchema, {
  apiVersion: z.literal('belay/v1'),
  kind: z.literal('UpgradePlan'),
  components: z._default(z.array(z.extend(componentSchema, { needs })), []),
});
