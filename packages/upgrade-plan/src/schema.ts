import { componentSchema } from '@belay/runner/helm';
import * as z from 'zod/mini';

const name = z.string().check(z.minLength(1));
const text = z.optional(name);
const texts = z.optional(z.array(name));
const encoding = z.optional(z.literal('base64'));

const authority = z.strictObject({
  name,
  certFile: text,
  keyFile: text,
  trustedBy: z.optional(
    z.array(z.strictObject({ kubeconfig: z.optional(z.boolean()), component: text, value: text, encoding })),
  ),
  signers: z.optional(
    z.array(z.strictObject({ component: name, certValue: text, keyValue: text, encoding })),
  ),
  restart: texts,
});

const certificate = z.strictObject({
  name,
  authority: name,
  subject: z.optional(z.unknown()),
  names: texts,
  usages: texts,
  validity: text,
  component: text,
  certValue: text,
  keyValue: text,
  encoding,
  certFile: text,
  keyFile: text,
  servedAt: texts,
});

export const planSchema = z.strictObject({
  apiVersion: z.literal('belay/v1'),
  kind: z.literal('UpgradePlan'),
  components: z.array(z.extend(componentSchema, { needs: texts })).check(z.minLength(1)),
  authorities: z.optional(z.array(authority)),
  certificates: z.optional(z.array(certificate)),
  hooks: z.optional(z.strictObject({ trust: texts, issue: texts, finish: texts })),
});
