import type { PlanComponent } from '@belay/plan-components';
import * as z from 'zod/mini';

const name = z.string().check(z.minLength(1));
const text = z.optional(name);
const texts = z.optional(z.array(name));
const encoding = z.optional(z.literal('base64'));
const command = z.optional(z.array(z.string()).check(z.minLength(1)));

const usageNames = ['server auth', 'client auth', 'digital signature', 'key encipherment'] as const;

/** Kubernetes writes `server auth`, and OpenSSL `serverAuth`. */
const usage = z.pipe(
  z.pipe(
    z.string(),
    z.transform((word) => word.replace(/([a-z])[-_]?([A-Z])|[-_]/g, '$1 $2').toLowerCase()),
  ),
  z.enum(usageNames),
);

const place = z.strictObject({ file: text, component: text, value: text, encoding });
const places = z.array(place).check(z.minLength(1));
const bundle = z.strictObject({ kubeconfig: z.optional(z.boolean()), ...place.shape });
const node = z.strictObject({ name, folder: name, copy: command });

const authority = z.strictObject({
  name,
  certFile: name,
  keyFile: name,
  validity: text,
  trustedBy: z.optional(z.array(bundle)),
  signers: z.optional(
    z.array(z.strictObject({ component: name, certValue: name, keyValue: text, encoding })),
  ),
  restart: texts,
});

const certificate = z.strictObject({
  name,
  authority: name,
  subject: text,
  names: texts,
  usages: z.optional(z.array(usage)),
  validity: text,
  component: text,
  certValue: text,
  keyValue: text,
  encoding,
  certFile: text,
  keyFile: text,
  servedAt: texts,
  restart: texts,
});

/** The sections of a plan that `belay certs` acts on. */
export const pkiSchema = z.strictObject({
  authorities: z._default(z.array(authority), []),
  certificates: z._default(z.array(certificate), []),
  serviceAccountKey: z.optional(z.strictObject({ signers: places, verifiers: places })),
  controlPlaneNodes: z.optional(z.array(node)),
  hooks: z._default(z.strictObject({ trust: command, issue: command, finish: command }), {}),
});

export type Pki = z.infer<typeof pkiSchema>;
export type AuthorityEntry = z.infer<typeof authority>;
export type CertificateEntry = z.infer<typeof certificate>;
export type PlaceEntry = z.infer<typeof place>;
export type NodeEntry = z.infer<typeof node>;
export type SignerEntry = NonNullable<AuthorityEntry['signers']>[number];

/** What this package needs of a plan that has been read. */
export interface PkiPlan extends Pki {
  readonly components: readonly PlanComponent[];
}
