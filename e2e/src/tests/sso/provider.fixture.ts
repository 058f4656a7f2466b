// A real OpenID Connect provider on loopback, with TLS, and with a sign-in page that asks only for a name.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import Provider from 'oidc-provider';
import { listenOnLoopback } from '../../harness/loopback.ts';

export const clientSecret = `not+a/secret:${randomBytes(12).toString('hex')}`;

interface ProviderOptions {
  readonly tls: { readonly crt: string; readonly key: string };
  readonly redirectUrls: string[];
  readonly groupsByName: Record<string, string[]>;
}

export async function startProvider({ tls, redirectUrls, groupsByName }: ProviderOptions) {
  const server = createServer({ cert: tls.crt, key: tls.key });
  const issuer = `https://127.0.0.1:${await listenOnLoopback(server)}`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'belay', client_secret: clientSecret, redirect_uris: redirectUrls }],
    jwks: { keys: [key] },
    cookies: { keys: [randomBytes(16).toString('hex')] },
    pkce: { required: () => true },
    claims: {
      email: ['email', 'email_verified'],
      profile: ['name', 'preferred_username'],
      groups: ['groups'],
    },
    conformIdTokenClaims: false,
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    renderError: (context, { error }) => void (context.body = error),
    findAccount: (_context, sub) => {
      const name = sub.replace('id|', '');
      const profile = { email: `${name}@example.com`, email_verified: true, preferred_username: name };
      const groups = (use: string) =>
        use === 'userinfo' ? ['operators', 'from-user-info', 'filtered-out'] : groupsByName[name];
      return { accountId: sub, claims: (use) => ({ sub, ...profile, groups: groups(use) }) };
    },
  });
  /** Every code and token that it has issued. */
  const issued: string[] = [];
  provider.on('grant.success', ({ body, oidc }) => {
    issued.push(String(oidc.params?.code), Object(body).access_token, Object(body).id_token);
  });

  async function interact(request: IncomingMessage, response: ServerResponse) {
    const { params } = await provider.interactionDetails(request, response);
    const name = new URL(request.url ?? '', issuer).searchParams.get('name');
    if (name === null) {
      response
        .setHeader('content-type', 'text/html')
        .end('<form><input name="name" aria-label="Name"></form>');
      return;
    }
    if (!Object.hasOwn(groupsByName, name)) {
      await provider.interactionFinished(request, response, {
        error: 'access_denied',
        error_description: 'unknown user',
      });
      return;
    }
    const accountId = `id|${name}`;
    const grant = new provider.Grant({ accountId, clientId: 'belay' });
    grant.addOIDCScope(String(params.scope));
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const serve = provider.callback();
  server.on('request', (request, response) => {
    void (request.url?.startsWith('/interaction/') ? interact(request, response) : serve(request, response));
  });
  return {
    issuer,
    issued,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
