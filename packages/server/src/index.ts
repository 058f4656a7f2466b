export type { Authenticator } from './auth/authenticator.ts';
export { bearerTokens } from './auth/bearer-tokens.ts';
export { oneUser } from './auth/one-user.ts';
export { SingleSignOn } from './auth/sso/single-sign-on.ts';
export type { ServerSettings } from './http/request-context.ts';
export { createServer, listen, type ServerOptions } from './server.ts';
