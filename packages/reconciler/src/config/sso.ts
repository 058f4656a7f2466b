// Argo's setting for single sign-on. The server carries it out.
import { X509Certificate } from 'node:crypto';
import { RE2JS } from 're2js';
import * as z from 'zod/mini';
import { duration } from './duration.ts';

/** Argo's chart writes an empty text for a field that is not set. */
function textThat(holds: (text: string) => unknown, message: string): z.ZodMiniString<string> {
  const isValid = (text: string): boolean => {
    try {
      return text === '' || Boolean(holds(text));
    } catch {
      return false;
    }
  };
  return z.string().check(z.refine(isValid, message));
}

function isPlainUrl(text: string): boolean {
  return /^https?:\/\/[^/@?#\s]+[^?#\s]*$/.test(text) && URL.canParse(text);
}

function isConfidential(url: string): boolean {
  return /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])([:/]|$))/.test(url);
}

/** Throws at any certificate that is damaged, of which TLS would say nothing. */
function isBundle(pem: string): boolean {
  const [, ...certificates] = `\n${pem}`.split(/(?=-----BEGIN CERTIFICATE-----)/);
  return certificates.map((each) => new X509Certificate(each)).length > 0;
}

const required = z.string().check(z.minLength(1));
const secretKey = z.strictObject({ name: required, key: required, optional: z.optional(z.literal(false)) });
const needsRbac =
  'must have enabled: true, because Belay never lets people act as the controller. ' +
  'Set that, and annotate service accounts with workflows.argoproj.io/rbac-rule, or remove sso';

export const ssoSchema = z
  .strictObject({
    issuer: textThat(isPlainUrl, 'must be a URL, such as https://login.example.com').check(z.minLength(1)),
    issuerAlias: z.optional(z.string()),
    clientId: secretKey,
    clientSecret: secretKey,
    redirectUrl: z.optional(
      textThat(
        (url) => isPlainUrl(url) && isConfidential(url) && url.endsWith('/oauth2/callback'),
        'must be an https URL that ends in /oauth2/callback',
      ),
    ),
    rbac: z.optional(z.strictObject({ enabled: z.optional(z.boolean()) })),
    scopes: z.optional(z.array(z.string())),
    sessionExpiry: z.optional(duration),
    customGroupClaimName: z.optional(z.string()),
    userInfoPath: z.optional(z.string()),
    filterGroupsRegex: z.optional(
      z.array(textThat((pattern) => RE2JS.compile(pattern), "must be a regular expression in Go's syntax")),
    ),
    rootCA: z.optional(textThat(isBundle, 'must be a certificate in PEM, or several')),
    insecureSkipVerify: z.optional(z.boolean()),
  })
  .check(
    z.refine(({ rbac }) => rbac?.enabled === true, { path: ['rbac'], message: needsRbac }),
    z.refine(
      ({ issuer, insecureSkipVerify }) =>
        !issuer.startsWith('http:') || isConfidential(issuer) || insecureSkipVerify,
      {
        path: ['issuer'],
        message:
          "must be https, since the client's secret is sent there. To allow http, set insecureSkipVerify",
      },
    ),
  );

export type Sso = z.output<typeof ssoSchema>;
